pub const LIMIT: u32 = 5 + 3;
pub const NEXT: u32 = next(7);

pub const fn next(a: u32) -> u32 {
    a + 1
}

pub fn add(a: u32) -> u32 {
    a + 1
}

pub fn is_big(a: u32) -> bool {
    a > 9
}

pub fn unchecked(a: u32) -> u32 {
    a + 2
}

pub fn unused(a: u32) -> u32 {
    a + 3
}

pub fn logged(a: u32) -> u32 {
    a + 4
}

pub fn shaky(a: u32) -> u32 {
    a + 5
}

pub fn late(a: u32) -> u32 {
    a + 6
}

#[test]
fn adds() {
    assert_eq!((add(5), LIMIT, NEXT), (6, 8, 8));
    assert!(is_big(20));
    unchecked(7);
    next(7);
}

#[test]
fn writes() {
    if logged(9) != 13 {
        std::fs::write("scribble", "").unwrap();
        panic!();
    }
}

#[test]
fn wavers() {
    shaky(9);
    assert!(!std::env::var("BROKEN").is_ok_and(|path| std::path::Path::new(&path).exists()));
}

#[test]
fn waits() {
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!(late(9), 15);
}
