//! Reads a value of any type, and calls none of the user's code to do so.
//!
//! It knows numbers, text, slices, tuples, `Option` and `Result`. Of any other type it sees only
//! which variant it is. Telling types apart needs unstable specialization, so the feature is left
//! out if it does not compile, and every value is then unknown.
#![cfg_attr(not(feature = "observe"), allow(dead_code))]

// A sketch is a value in the top 48 bits, its kind, the variant that wraps it, and two flags.
const SEEN: u64 = 1;
const PARTLY_UNKNOWN: u64 = 2;
const FLAGS: u64 = 0xf;
const WRAPPER: u64 = 0xf0;
const CONTENT: u64 = !0xff;

/// A long value is read only this far, in bytes of text or sixteenths of an element.
const FUEL: usize = 512;

#[derive(Clone, Copy)]
enum Wrapper {
    Some = 0x10,
    Ok = 0x20,
    Err = 0x30,
}

#[derive(Clone, Copy)]
enum Kind {
    Other = 0,
    Unit = 0x100,
    Integer = 0x200,
    Bool = 0x300,
    Char = 0x400,
    Empty = 0x500,
    None = 0x600,
    /// A float that is a whole number.
    Float = 0x700,
}

pub struct Seen {
    hash: u64,
    sketch: u64,
    /// Whether the sketch is complete. It describes only the outermost value.
    sketched: bool,
    fuel: usize,
}

impl Seen {
    pub fn new() -> Seen {
        Seen {
            hash: 0x243f_6a88_85a3_08d3,
            sketch: SEEN,
            sketched: false,
            fuel: FUEL,
        }
    }

    pub fn digest(&self) -> u32 {
        (self.hash >> 32) as u32
    }

    /// What this value has in common with those before it.
    pub fn sketch_with(&self, earlier: u64) -> u64 {
        let (flags, differing) = ((self.sketch | earlier) & FLAGS, self.sketch ^ earlier);
        match differing {
            _ if earlier == 0 => self.sketch,
            _ if differing & WRAPPER != 0 => flags,
            _ if differing & CONTENT != 0 => flags | earlier & WRAPPER,
            _ => flags | earlier,
        }
    }

    fn mix(&mut self, word: u64) {
        let product = u128::from(self.hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.hash = product as u64 ^ (product >> 64) as u64;
    }

    #[inline(never)]
    fn scalar(&mut self, kind: Kind, value: i128) {
        self.mix(value as u64);
        self.mix((value >> 64) as u64 ^ kind as u64);
        if !self.sketched && (value << 80) >> 80 == value && !matches!(kind, Kind::Other) {
            self.sketch |= kind as u64 | (value as u64) << 16;
        }
        self.sketched = true;
    }

    #[inline(never)]
    fn float(&mut self, value: f64) {
        if f64::from(value as i32).to_bits() == value.to_bits() {
            self.scalar(Kind::Float, (value as i32).into());
        } else {
            self.scalar(Kind::Other, value.to_bits().into());
        }
    }

    #[inline(never)]
    fn wrapper(&mut self, wrapper: Wrapper) {
        self.mix(wrapper as u64);
        self.sketched |= self.sketch & WRAPPER != 0;
        if !self.sketched {
            self.sketch |= wrapper as u64;
        }
    }

    /// How many of `length` elements may be read.
    #[inline(never)]
    fn sequence(&mut self, length: usize, cost: usize) -> usize {
        let kind = if length == 0 {
            Kind::Empty
        } else {
            Kind::Other
        };
        self.scalar(kind, length as i128);
        let count = length.min(self.fuel / cost.max(1));
        self.fuel -= count * cost;
        if count < length {
            self.unknown();
        }
        count
    }

    #[inline(never)]
    fn bytes(&mut self, bytes: &[u8]) {
        let count = self.sequence(bytes.len(), 1).min(bytes.len());
        for chunk in bytes[..count].chunks(8) {
            self.mix(
                chunk
                    .iter()
                    .fold(0, |word, byte| word << 8 | u64::from(*byte)),
            );
        }
    }

    #[inline(never)]
    fn unknown(&mut self) {
        self.sketch |= PARTLY_UNKNOWN;
        self.sketched = true;
    }
}

#[cfg(feature = "observe")]
pub use known::{has_failed, observe};

#[cfg(not(feature = "observe"))]
pub fn observe<T>(_: &T, seen: &mut Seen) {
    seen.unknown();
}

#[cfg(not(feature = "observe"))]
pub fn has_failed<T>(_: &T) -> Option<bool> {
    None
}

#[cfg(feature = "observe")]
#[path = "known_types.rs"]
mod known;
