//! Computes a constant again at run time, so that a mutant can change it.
//!
//! The compiler gives each constant its original value. Beside it stands a `const fn` with the same
//! code and guards, which registers itself before `main`. Each use of the constant asks here, and
//! gets the computed value only if the mutant ran while it was computed.
//!
//! `gamma_framework/rust/instrument/constant_text.py` writes the code that calls all this.

// Older compilers call the intrinsic unsafe.
#![allow(unused_unsafe)]

use crate::{mark, os, slot, REACHED};
use core::any::type_name;
use core::cell::UnsafeCell;
use core::intrinsics::const_eval_select;
use core::mem::{align_of, align_of_val, forget, size_of, size_of_val, transmute};
use core::ptr::{self, null_mut};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU32};

pub use crate::constant::tick;

/// `gamma_framework/rust/baseline/constants.py` reads this mark and this exit code.
const CHANGED: u8 = 128;
const EVALUATED: i32 = 88;
const BUCKETS: usize = 1024;
const CHUNK: usize = 1 << 16;
/// No value has this address.
const ORIGINAL: *mut u8 = usize::MAX as *mut u8;

#[allow(clippy::declare_interior_mutable_const)]
const EMPTY: AtomicPtr<Entry> = AtomicPtr::new(null_mut());
static ENTRIES: [AtomicPtr<Entry>; BUCKETS] = [EMPTY; BUCKETS];
/// Rises whenever the mutant runs in code that a constant uses, or a changed constant is read.
static MUTATED: AtomicU32 = AtomicU32::new(0);
/// How many constants are being computed. At other times a count would hide an endless loop.
static COMPUTING: AtomicU32 = AtomicU32::new(0);
static FREE: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Registers `$compute` for the constant `$id`. `$is_evaluated` says whether the compiler computes
/// it, and `$original` is given if a change must be reported.
///
/// These run before the runtime's own start, by their section or else by the order of linking.
#[macro_export]
macro_rules! constant {
    ($id:literal, $site:literal, $is_evaluated:literal, $compute:expr $(, $original:expr)?) => {
        #[used]
        #[cfg_attr(all(unix, not(target_vendor = "apple")), link_section = ".init_array.00200")]
        #[cfg_attr(target_vendor = "apple", link_section = "__DATA,__mod_init_func")]
        #[cfg_attr(windows, link_section = ".CRT$XCT")]
        static __GAMMA_AT_START: extern "C" fn() = __gamma_register;
        extern "C" fn __gamma_register() {
            static __GAMMA_ENTRY: $crate::recompute::Entry = $crate::recompute::Entry::new();
            __GAMMA_ENTRY.register($id, $site, $is_evaluated, $compute);
            $(__GAMMA_ENTRY.compare(|new| $crate::recompute::has_bytes(&$original, new));)?
        }
    };
}

/// The parameter makes each elided lifetime of the constant's type `'static`.
type Compute<T> = fn(&'static ()) -> T;

#[derive(Clone, Copy)]
struct Details {
    id: u64,
    site: u32,
    is_evaluated: bool,
    next: *const Entry,
    type_name: &'static str,
    size: usize,
    compute: *const (),
    call: unsafe fn(*const ()) -> *mut u8,
    is_original: Option<fn(*const u8) -> bool>,
}

pub struct Entry {
    details: UnsafeCell<Option<Details>>,
    /// Null until it is computed.
    value: AtomicPtr<u8>,
}

// SAFETY: `details` is written only while the program or its library is loaded.
unsafe impl Sync for Entry {}

impl Entry {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Entry {
        Entry {
            details: UnsafeCell::new(None),
            value: AtomicPtr::new(null_mut()),
        }
    }

    pub fn register<T>(&'static self, id: u64, site: u32, is_evaluated: bool, compute: Compute<T>) {
        unsafe fn call<T>(compute: *const ()) -> *mut u8 {
            store(transmute::<*const (), Compute<T>>(compute)(&())).cast()
        }
        self.link(Details {
            id,
            site,
            is_evaluated,
            next: ptr::null(),
            type_name: type_name::<T>(),
            size: size_of::<T>(),
            compute: compute as *const (),
            call: call::<T>,
            is_original: None,
        });
    }

    fn link(&'static self, details: Details) {
        let first = &ENTRIES[details.id as usize % BUCKETS];
        let next = first.load(Acquire);
        // SAFETY: no other thread can find this entry yet.
        unsafe { *self.details.get() = Some(Details { next, ..details }) };
        first.swap(self as *const Entry as *mut Entry, AcqRel);
    }

    pub fn compare(&self, is_original: fn(*const u8) -> bool) {
        // SAFETY: as for `Sync`.
        if let Some(details) = unsafe { &mut *self.details.get() } {
            details.is_original = Some(is_original);
        }
    }

    /// Threads that race here both compute it, and both use the first result.
    #[inline(always)]
    fn value(&self, details: &Details) -> *mut u8 {
        let known = self.value.load(Acquire);
        if !known.is_null() {
            return known;
        }
        let before = MUTATED.load(Relaxed);
        COMPUTING.fetch_add(1, Relaxed);
        // SAFETY: `register` made both pointers from one type.
        let computed = unsafe { (details.call)(details.compute) };
        COMPUTING.fetch_sub(1, Relaxed);
        let is_original = MUTATED.load(Relaxed) == before;
        let value = if is_original { ORIGINAL } else { computed };
        let first = self.value.compare_exchange(known, value, AcqRel, Acquire);
        first.map_or_else(|earlier| earlier, |_| value)
    }
}

fn entries(bucket: usize) -> impl Iterator<Item = (&'static Entry, &'static Details)> {
    let mut next: *const Entry = ENTRIES[bucket].load(Acquire);
    core::iter::from_fn(move || {
        // SAFETY: each entry is a static, and has its details before it is linked.
        let entry = unsafe { next.as_ref()? };
        let details = unsafe { (*entry.details.get()).as_ref()? };
        next = details.next;
        Some((entry, details))
    })
}

/// The value under the mutant, or null. One file may be part of two crates, so an id can repeat.
#[inline(never)]
fn find(id: u64, size: usize, type_name: fn() -> &'static str) -> *const u8 {
    for (entry, details) in entries(id as usize % BUCKETS).filter(|(_, own)| own.id == id) {
        let value = entry.value(details);
        if value != ORIGINAL && details.size == size && details.type_name == type_name() {
            note_mutation();
            return value;
        }
    }
    ptr::null()
}

pub(crate) fn forget_all() {
    COMPUTING.store(0, Relaxed);
    for (entry, _) in (0..BUCKETS).flat_map(entries) {
        entry.value.store(null_mut(), Relaxed);
    }
}

/// Does what the compiler would do with the plain edit: computes every constant. Then it ends.
pub(crate) fn evaluate_all() -> ! {
    for (entry, details) in (0..BUCKETS).flat_map(entries) {
        let value = if details.is_evaluated {
            entry.value(details)
        } else {
            ORIGINAL
        };
        let changed = value != ORIGINAL && details.is_original.is_some_and(|same| !same(value));
        mark(
            slot(),
            details.site,
            REACHED | if changed { CHANGED } else { 0 },
        );
    }
    os::exit(EVALUATED)
}

/// Padding or an address may differ between equal values, which only costs the mutant a build.
pub fn has_bytes<T>(original: &T, other: *const u8) -> bool {
    same_bytes((original as *const T).cast(), other, size_of::<T>())
}

fn same_bytes(one: *const u8, other: *const u8, size: usize) -> bool {
    // SAFETY: both point to `size` bytes.
    (0..size).all(|at| unsafe { one.add(at).read_volatile() == other.add(at).read_volatile() })
}

/// Memory that is never freed. It comes from the system, so no allocator of the program sees it.
#[inline(never)]
fn allocate(size: usize, align: usize) -> *mut u8 {
    let needed = size + align;
    let mut free = FREE.swap(null_mut(), Acquire);
    // The first word of the free room holds its size.
    // SAFETY: this thread alone has the room, and leaves a word of it.
    unsafe {
        let mut room = free
            .as_ref()
            .map_or(0, |_| free.cast::<usize>().read_unaligned());
        if room < needed + size_of::<usize>() {
            room = needed + CHUNK;
            free = os::allocate(room);
        }
        let rest = free.add(needed);
        rest.cast::<usize>().write_unaligned(room - needed);
        FREE.swap(rest, AcqRel);
        free.add(free.align_offset(align))
    }
}

fn store<T>(value: T) -> *mut T {
    let at = allocate(size_of::<T>(), align_of::<T>()).cast::<T>();
    // SAFETY: there is room for it.
    unsafe { at.write(value) };
    at
}

/// A constant that is used by value. The tuple keeps rustc from coercing `original` first.
pub fn value<T>(id: u64, original: T) -> (T,) {
    let changed = find(id, size_of::<T>(), type_name::<T>);
    if changed as usize == 0 {
        return (original,);
    }
    forget(original);
    // SAFETY: it has this type, and each use of a constant is a copy of its bytes.
    (unsafe { changed.cast::<T>().read() },)
}

/// A static, or a constant that is only borrowed.
pub fn place<T>(id: u64, original: &T) -> &T {
    let changed = find(id, size_of::<T>(), type_name::<T>);
    if changed as usize == 0 {
        return original;
    }
    // SAFETY: it has this type, and is never freed.
    unsafe { &*changed.cast::<T>() }
}

/// Defines a `const fn` with one body for the compiler and one for run time.
macro_rules! two_bodies {
    ($(#[$doc:meta])* $name:ident[$($generics:tt)*]$(<$($given:ident),*>)?($($argument:ident: $kind:ty),*) -> $result:ty
     $in_compiler:block else $at_run_time:block) => {
        $(#[$doc])*
        pub const fn $name<$($generics)*>($($argument: $kind),*) -> $result {
            #[allow(unused_variables)]
            const fn in_compiler<$($generics)*>($($argument: $kind),*) -> $result $in_compiler
            fn at_run_time<$($generics)*>($($argument: $kind),*) -> $result $at_run_time
            // SAFETY: the two differ only under a mutant, or the compiler never runs it.
            unsafe {
                const_eval_select(
                    ($($argument,)*),
                    in_compiler$(::<$($given),*>)?,
                    at_run_time$(::<$($given),*>)?,
                )
            }
        }
    };
}

fn counted(arm: u32) -> u32 {
    if arm != 0 {
        note_mutation();
    }
    arm
}

fn note_mutation() {
    if COMPUTING.load(Relaxed) != 0 {
        MUTATED.fetch_add(1, Relaxed);
    }
}

// The guards of code that a constant uses. The compiler takes their original arms.
two_bodies!(enter[](function: u32) -> u64 { 0 } else { crate::enter(function) });
two_bodies!(pick[](site: u32) -> u32 { 0 } else { counted(crate::pick(site)) });
two_bodies!(pick_ungated[](site: u32) -> u32 { 0 } else { counted(crate::pick_ungated(site)) });

two_bodies!(const_value[T]<T>(id: u64, original: T) -> (T,) { (original,) } else { value(id, original) });
two_bodies!(const_place['a, T]<T>(id: u64, original: &'a T) -> &'a T { original } else { place(id, original) });

two_bodies!(
    /// Stands for `&value`, which in a constant lives for ever.
    leak['a, T: 'a]<T>(value: T) -> &'a T { forget(value); unreachable!() }
    // SAFETY: it is never freed.
    else { unsafe { &*store(value) } }
);

two_bodies!(
    /// The same for `&[...]`. Through a borrow, the type around it still coerces the entries.
    leak_copy['a, T: 'a + ?Sized]<T>(value: &T) -> &'a T { unreachable!() } else {
        let (mut copy, size) = (value as *const T, size_of_val(value));
        let bytes = allocate(size, align_of_val(value));
        // SAFETY: there is room for it, and a pointer's address comes before any length.
        unsafe {
            bytes.copy_from_nonoverlapping(copy.cast(), size);
            ptr::addr_of_mut!(copy).cast::<*mut u8>().write(bytes);
            &*copy
        }
    }
);

/// A copy of an array, in which only some entries are computed again.
pub struct Table<E>(*mut E);

two_bodies!(table[E]<E>(original: &[E]) -> Table<E> { unreachable!() } else {
    let copy = allocate(size_of_val(original), align_of::<E>()).cast::<E>();
    // SAFETY: there is room for it.
    unsafe { copy.copy_from_nonoverlapping(original.as_ptr(), original.len()) };
    Table(copy)
});
// SAFETY for these three: the index and the length come from the array's own source.
two_bodies!(set[E]<E>(table: &Table<E>, index: usize, entry: E) -> () { forget(entry) } else {
    unsafe { table.0.add(index).write(entry) }
});
two_bodies!(borrowed['a, E: 'a, const N: usize]<E, N>(table: Table<E>) -> &'a [E; N] { unreachable!() } else {
    unsafe { &*table.0.cast() }
});
two_bodies!(owned[E, const N: usize]<E, N>(table: Table<E>) -> [E; N] { unreachable!() } else {
    unsafe { table.0.cast::<[E; N]>().read() }
});
