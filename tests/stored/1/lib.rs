pub struct Tally(pub u32);

impl Tally {
    pub fn add(&self, a: u32) -> u32 {
        self.0 + a + a
    }

    pub fn is_big(&self) -> bool {
        self.0 > 9
    }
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
    assert_eq!(Tally(5).add(1), 7);
    assert!(!Tally(5).is_big());
}
