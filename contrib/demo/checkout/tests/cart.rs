use checkout::Cart;

#[test]
fn the_total_includes_shipping() {
    let mut cart = Cart::default();
    cart.add(1_200, 1);
    cart.add(800, 1);
    assert_eq!(cart.total(), 2_499);
}

#[test]
fn members_save_a_tenth() {
    let mut cart = Cart::default();
    cart.add(9_000, 1);
    assert!(cart.redeem("BOOKWORM", true));
    assert_eq!(cart.total(), 8_100);
}

#[test]
fn an_unknown_code_is_refused() {
    assert!(!Cart::default().redeem("FREE", false));
}
