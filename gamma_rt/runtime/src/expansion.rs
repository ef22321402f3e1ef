//! Adds up a digest of all that the proc macros of one build expand to.

use crate::{slot, Slot};
use core::fmt::{self, Debug, Write};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

static EXPANDING: AtomicBool = AtomicBool::new(false);
static COUNT: AtomicU64 = AtomicU64::new(0);

/// FNV-1a.
struct Digest(u64);

impl Write for Digest {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        Ok(())
    }
}

/// Runs the body of a proc macro. The `Debug` form of its tokens has their spans and hygiene too.
pub fn expansion<T: Debug>(body: impl FnOnce() -> T) -> T {
    EXPANDING.store(true, Relaxed);
    let tokens = body();
    EXPANDING.store(false, Relaxed);
    record(&tokens);
    tokens
}

/// Generic, so that only a proc macro links the formatting code.
fn record(tokens: &impl Debug) {
    // SAFETY: a slot stays mapped for the life of the process.
    let slot = unsafe { &*slot() };
    if slot.comparing != 0 {
        let mut digest = Digest(0xcbf2_9ce4_8422_2325);
        let _ = write!(digest, "{}{tokens:?}", COUNT.fetch_add(1, Relaxed));
        // A sum, because doctests are compiled side by side in any order.
        let mixed = (digest.0 ^ (digest.0 >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        slot.expansions.fetch_add(mixed, Relaxed);
    }
}

/// A mutant that runs outside `expansion` may change anything.
pub fn note_activation(slot: &Slot) {
    if slot.comparing != 0 && !EXPANDING.load(Relaxed) {
        slot.unwatched.store(1, Relaxed);
    }
}
