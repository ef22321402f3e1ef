pub fn add(a: u32) -> u32 {
    a + 1 + a + 2
}

pub fn is_big(a: u32) -> bool {
    a * 2 > 9
}

pub fn unused(a: u32) -> u32 {
    a + 1
}

// gamma::skip(reason = "accepted")
pub fn skipped(a: u32) -> u32 {
    a + 2
}

#[test]
fn adds() {
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(add(5), 13);
}

#[test]
fn is_slow() {
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(!is_big(1) && is_big(5));
}
