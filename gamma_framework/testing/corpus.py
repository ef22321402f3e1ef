"""Sample Rust: a manifest, and a varied body of code for mutators and provers to meet."""

from gamma_framework.api import Node
from gamma_framework.testing.snippets import Snippet

MANIFEST = '[package]\nname = "kit"\nversion = "0.1.0"\nedition = "2021"\n\n[workspace]\n'

# It parses, and need not compile.
CORPUS = (
    """\
fn arithmetic(a: i32, b: u64, x: f64, wide: u128) -> i32 {
    let mut n = -a + 2 * (a - 1) / 3 % 0x1F_i32 << 1 >> 0b1 & 7 | 0o7 ^ !a;
    n += 1; n -= a; n *= -1; n /= 2; n %= 3; n <<= 1; n >>= 1; n &= 1; n |= 2; n ^= 4;
    let (_y, _z) = (x * 1e-3 + 2. - 0.0f64, wide + 340282366920938463463374607431768211455);
    if (b as usize) < 1_000 && a >= 0 || a != n { return n; } else if a <= 1 { n = 0 }
    if a == b as i32 || a > n { a*-n } else { a /* é */ + // why
        n }
}
""",
    r"""
fn text<'a>(s: &'a str, größe: usize) -> (String, &'a str, bool) {
    let all = ("", "é🦀\n\"", r#"raw "x""#, b"\xff", c"c", 'x', '\'', b'0', true, false, ());
    let r#type = s.trim().to_lowercase();
    println!("{größe} {}", s.len() + 1);
    assert!(s.starts_with("a") || !s.is_empty(), "no");
    (format!("{}!", r#type), &s[1..=größe], matches!(s.len(), 1 | 2))
}
""",
    """\
fn flow(items: &mut Vec<Option<u8>>, limit: usize) -> Result<Option<u8>, Box<dyn Error>> {
    let Some(first) = items.first().copied() else { return Ok(None) };
    'outer: for (i, item) in items.iter().enumerate().rev().skip(1) {
        while let Some(n) = next(i)? { if n > limit { break 'outer; } continue; }
        match item { Some(0) | None => {} Some(n @ 1..=9) if *n > 2 => log(n), _ => todo!() }
    }
    let mut i = 0;
    while i < limit { i += 1; }
    let found = loop { break items[..].iter().flatten().filter(|n| **n > 0).map(|&n| n).min(); };
    items.push(Some(vec![1, 2][0] + [0u8; 4][i]));
    items.clear();
    if let Some(n) = found { Ok(first.or(Some(n.max(1)))) } else { Err("none".into()) }
}
""",
    """\
#[derive(Default)]
struct Pair<T> { left: T, count: usize }
enum Side { Left, Right(u8), Both { n: u8 } }
trait Shape { fn area(&self) -> f64; fn flat(&self) -> bool { self.area() == 0.0 } }
impl<T: Clone + Default> Pair<T> where T: PartialEq {
    pub const fn count(&self) -> usize { self.count }
    fn new(left: T) -> Self { Self { left, count: 1, ..Default::default() } }
    fn left(&mut self) -> &mut T { self.count = 0; &mut self.left }
    fn each(self, (a, _): (u8, u8)) -> impl Iterator<Item = u8> { (a..).chain(..a).take(2) }
    async fn wait(&self) -> Option<Side> { async move { ready().await }.await?; Some(Side::Left) }
    unsafe fn read(at: *const u8) -> u8 { unsafe { *at.add(1) } }
}
fn empty() {}
fn never() -> ! { #![allow(unused)] loop {} }
fn outer() -> fn(u8) -> u8 { fn inner(n: u8) -> u8 { n } let _ = || {}; ; size_of::<u8>(); inner }
""",
    "fn windows(a: u8) -> bool {\r\n\tlet b = a + 1;\r\n\tb < 2\r\n}\r\n",
)


def in_scope(snippet: Snippet) -> list[Node]:
    """The nodes in functions that a campaign would offer."""
    from gamma_framework.ground.syntax.cfg import Cfg
    from gamma_framework.rust.discovery.walk import walk

    return [
        node for node, scope in walk(snippet.root, (), Cfg(frozenset())).nodes if scope.function
    ]
