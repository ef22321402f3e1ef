//! Records what the original code computed. `gamma_framework/ground/model/infection.py` has the same bits.

use crate::observe::has_failed;
use crate::{mark, slot, switch};
use core::any::type_name;
use core::cmp::Ordering;

const LESS: u8 = 2;
const EQUAL: u8 = 4;
const GREATER: u8 = 8;
const OPAQUE: u8 = 16;
const TRUE: u8 = 32;
const FALSE: u8 = 64;
const SKIPPED: u8 = 128;

#[inline(never)]
pub extern "C" fn truth(site: u32, value: bool) {
    mark(slot(), site, if value { TRUE } else { FALSE });
}

/// For `&&` and `||`. `right` means nothing unless it `was_read`.
#[inline(never)]
pub extern "C" fn join(site: u32, left: bool, was_read: bool, right: bool, value: bool) {
    let order = bit_of(Some(left.cmp(&right)));
    mark(slot(), site, if was_read { order } else { SKIPPED });
    truth(site, value);
}

/// For the operand of a `?`: whether it lets the code go on.
#[inline(always)]
pub fn succeeds<T>(site: u32, operand: &T) {
    mark_failure(site, has_failed(operand));
}

#[inline(never)]
fn mark_failure(site: u32, failed: Option<bool>) {
    let bits = failed.map_or(OPAQUE, |failed| if failed { FALSE } else { TRUE });
    mark(slot(), site, bits);
}

/// With no bounds, this takes no part in inference, and it calls none of the user's code.
#[inline(always)]
pub fn compare<L: ?Sized, R: ?Sized>(site: u32, left: &L, right: &R) {
    let (left, right) = (
        left as *const L as *const u8,
        right as *const R as *const u8,
    );
    // SAFETY: each pointer comes from a reference to the type that is named with it.
    unsafe { compare_named(site, type_name::<L>(), left, type_name::<R>(), right) }
}

/// No other type can have a primitive's name, since its name has a path.
#[inline(never)]
unsafe fn compare_named(site: u32, name: &str, left: *const u8, other: &str, right: *const u8) {
    if site >= (*slot()).site_count {
        return;
    }
    macro_rules! order {
        ($($kind:ident)*) => {
            match name {
                _ if name != other => None,
                $(stringify!($kind) => (*left.cast::<$kind>()).partial_cmp(&*right.cast()),)*
                _ => None,
            }
        };
    }
    let order = order!(usize u8 u16 u32 u64 u128 isize i8 i16 i32 i64 i128 char bool f32 f64);
    mark(slot(), site, bit_of(order));
    if let Some(hooks) = switch::hooks().filter(|_| order.is_some()) {
        macro_rules! tell {
            ($($kind:ident)*) => {
                match name {
                    $(stringify!($kind) => {
                        let [left, right] = [left, right].map(|at| *at.cast::<$kind>() as i128);
                        (hooks.compared)(site, left, right)
                    })*
                    _ => {}
                }
            };
        }
        tell!(usize u8 u16 u32 u64 isize i8 i16 i32 i64 char);
    }
}

fn bit_of(order: Option<Ordering>) -> u8 {
    match order {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => OPAQUE,
    }
}
