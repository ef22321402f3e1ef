pub const LIMIT: u32 = 5 + 3;

pub const fn next(a: u32) -> u32 {
    a + 1
}

pub fn count() -> usize {
    let mut all = Vec::new();
    all.push(true);
    all.len()
}

#[test]
fn follows() {
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(next(1), 2);
    count();
}
