//! What `observe` does with each type that it knows.

use super::{Kind, Seen, Wrapper};
use core::any::type_name;
use core::mem::{discriminant, size_of, size_of_val};
use core::ops::Deref;

#[inline(always)]
pub fn observe<T>(value: &T, seen: &mut Seen) {
    value.observe(seen);
}

/// Whether `?` would return early, if the value is an `Option` or a `Result`.
#[inline(always)]
pub fn has_failed<T>(value: &T) -> Option<bool> {
    value.has_failed()
}

trait Fallible {
    fn has_failed(&self) -> Option<bool>;
}

impl<T> Fallible for T {
    default fn has_failed(&self) -> Option<bool> {
        None
    }
}

impl<T> Fallible for Option<T> {
    #[inline(always)]
    fn has_failed(&self) -> Option<bool> {
        Some(matches!(self, None))
    }
}

impl<T, E> Fallible for Result<T, E> {
    #[inline(always)]
    fn has_failed(&self) -> Option<bool> {
        Some(matches!(self, Err(_)))
    }
}

trait Observe {
    fn observe(&self, seen: &mut Seen);
}

impl<T: ?Sized> Observe for T {
    #[inline(always)]
    default fn observe(&self, seen: &mut Seen) {
        self.observe_other(seen);
    }
}

/// A trait of its own, because a bound on `Deref` may not overlap with the types below.
trait Other {
    fn observe_other(&self, seen: &mut Seen);
}

impl<T: ?Sized> Other for T {
    default fn observe_other(&self, seen: &mut Seen) {
        seen.unknown();
    }
}

impl<T> Other for T {
    default fn observe_other(&self, seen: &mut Seen) {
        let variant = discriminant(self);
        let (at, size) = (&variant as *const _ as *const u8, size_of_val(&variant));
        // SAFETY: a discriminant is an integer, so all its bytes are initialised.
        unsafe { observe_variant(at, size, size_of::<T>(), seen) }
    }
}

#[inline(never)]
unsafe fn observe_variant(at: *const u8, size: usize, size_of_value: usize, seen: &mut Seen) {
    let bytes = core::slice::from_raw_parts(at, size);
    let number = bytes
        .iter()
        .fold(0, |all, byte| all << 8 | i128::from(*byte));
    seen.scalar(Kind::Other, number);
    if size_of_value != 0 {
        seen.unknown();
    }
}

impl<T: Deref> Other for T {
    fn observe_other(&self, seen: &mut Seen) {
        if derefs_in_std(type_name::<T>(), seen) {
            T::Target::observe(T::deref(self), seen);
        }
    }
}

/// The runtime may not link `alloc`, so it knows these by name.
#[inline(never)]
fn derefs_in_std(name: &str, seen: &mut Seen) -> bool {
    let known = name == "alloc::string::String"
        || name.starts_with("alloc::vec::Vec<")
        || name.starts_with("alloc::boxed::Box<")
        || matches!(
            name,
            "alloc::borrow::Cow<str>" | "alloc::borrow::Cow<'_, str>"
        );
    if !known {
        seen.unknown();
    }
    known
}

macro_rules! observes {
    ($([$($generics:tt)*] $type:ty: |$value:ident, $seen:ident| $how:expr;)*) => {$(
        impl<$($generics)*> Observe for $type {
            fn observe(&self, $seen: &mut Seen) {
                let $value = self;
                $how
            }
        }
    )*};
}

macro_rules! observes_integers {
    ($($type:ty)*) => {
        observes! { $([] $type: |n, seen| seen.scalar(Kind::Integer, *n as i128);)* }
    };
}

observes_integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

observes! {
    [] (): |_unit, seen| seen.scalar(Kind::Unit, 0);
    [] bool: |value, seen| seen.scalar(Kind::Bool, *value as i128);
    [] char: |value, seen| seen.scalar(Kind::Char, *value as i128);
    [] f32: |value, seen| seen.float(*value as f64);
    [] f64: |value, seen| seen.float(*value);
    [] core::cmp::Ordering: |value, seen| seen.scalar(Kind::Other, *value as i128);
    [] str: |text, seen| seen.bytes(text.as_bytes());
    [] [u8]: |bytes, seen| seen.bytes(bytes);
    [T: ?Sized] &T: |value, seen| T::observe(value, seen);
    [T, const N: usize] [T; N]: |array, seen| <[T]>::observe(array, seen);
    [A, B] (A, B): |pair, seen| {
        seen.scalar(Kind::Other, 2);
        A::observe(&pair.0, seen);
        B::observe(&pair.1, seen);
    };
    [A, B, C] (A, B, C): |triple, seen| {
        seen.scalar(Kind::Other, 3);
        A::observe(&triple.0, seen);
        B::observe(&triple.1, seen);
        C::observe(&triple.2, seen);
    };
    [T] Option<T>: |option, seen| match option {
        Some(value) => wrapped(Wrapper::Some, value, seen),
        None => seen.scalar(Kind::None, 0),
    };
    [T, E] Result<T, E>: |result, seen| match result {
        Ok(value) => wrapped(Wrapper::Ok, value, seen),
        Err(error) => wrapped(Wrapper::Err, error, seen),
    };
}

#[inline(always)]
fn wrapped<T>(wrapper: Wrapper, value: &T, seen: &mut Seen) {
    seen.wrapper(wrapper);
    T::observe(value, seen);
}

impl<T> Observe for [T] {
    default fn observe(&self, seen: &mut Seen) {
        let (count, mut at) = (seen.sequence(self.len(), 16), 0);
        while at < count {
            T::observe(&self[at], seen);
            at += 1;
        }
    }
}
