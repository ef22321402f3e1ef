//! Changes a literal at random, with pieces of the project's own code and tests.

use crate::input::Setup;
use crate::literal::Literal;
use crate::measure::operand;
use crate::random::Random;

const LONGEST: usize = 300;
const MOST_ELEMENTS: usize = 12;
const CHARACTERS: &str = "abcxyzAZ0129 \n\r\t-_.,:;/\\%+=#?@$&*()[]<>'\"\0\u{7f}\u{a0}éß中😀";
const FLOATS: [f64; 8] = [0.0, 1.0, -1.0, 0.5, 2.0, 0.1, 10.0, 1e9];

pub struct Varier<'a> {
    pub random: &'a mut Random,
    pub setup: &'a Setup,
    /// The examples for the function that takes this literal.
    pub pool: usize,
}

impl Varier<'_> {
    pub fn vary(&mut self, literal: &mut Literal) {
        match literal {
            Literal::Integer(value, 0, 1) => *value ^= 1,
            Literal::Integer(value, least, most) => *value = self.integer(*value, *least, *most),
            Literal::Float(value) if self.random.one_in(3) => *value = FLOATS[self.random.below(8)],
            Literal::Float(value) => *value = self.integer(*value as i128, -999, 999) as f64,
            Literal::Char(value) => *value = self.character(),
            Literal::Text(text) => {
                let mut bytes = std::mem::take(text).into_bytes();
                self.bytes(&mut bytes, true);
                *text = String::from_utf8_lossy(&bytes).replace('\u{fffd}', "");
            }
            Literal::Bytes(bytes) => self.bytes(bytes, false),
            Literal::List(items, pattern) => self.list(items, pattern),
        }
    }

    fn integer(&mut self, old: i128, least: i128, most: i128) -> i128 {
        let near = self.random.below(3) as i128 - 1;
        let value = match self.random.below(32) {
            0..=8 => self.random.small(40) as i128,
            9..=15 => old.saturating_add(near * (1 + self.random.small(12) as i128)),
            16..=19 => self.random.below(300) as i128,
            20..=23 => (1 << self.random.below(10)) + near,
            24..=26 => *self.random.pick(&self.setup.numbers).unwrap_or(&0) + near,
            27..=29 => operand(self.random.below(256)) + near,
            30 => -(self.random.small(40) as i128),
            _ => [least, most, most - 1, old / 2][self.random.below(4)],
        };
        value.clamp(least, most)
    }

    fn character(&mut self) -> char {
        let code = match self.random.below(4) {
            0 => operand(self.random.below(256)) as u32,
            1 => 32 + self.random.below(95) as u32,
            _ => u32::MAX,
        };
        let usual = CHARACTERS.chars().cycle().nth(self.random.below(1000));
        char::from_u32(code).or(usual).unwrap_or('a')
    }

    fn example(&mut self) -> Vec<u8> {
        let pool = if self.random.one_in(5) { 1 } else { self.pool };
        let found = self.random.pick(&self.setup.pools[pool]);
        found.cloned().unwrap_or_default()
    }

    fn piece(&mut self, own: &[u8], is_text: bool) -> Vec<u8> {
        match self.random.below(10) {
            0 | 1 if !is_text => vec![self.random.below(256) as u8],
            0..=2 => self.character().to_string().into(),
            3..=5 => {
                let found = self.random.pick(&self.setup.pools[0]);
                found.cloned().unwrap_or_default()
            }
            6 => self.integer(0, 0, u64::MAX.into()).to_string().into(),
            7 => own[self.range(own.len(), 16)].to_vec(),
            _ => {
                let other = self.example();
                other[self.range(other.len(), 24)].to_vec()
            }
        }
    }

    fn range(&mut self, length: usize, longest: usize) -> std::ops::Range<usize> {
        let start = self.random.below(length);
        start..length.min(start + 1 + self.random.small(longest))
    }

    fn bytes(&mut self, bytes: &mut Vec<u8>, is_text: bool) {
        let (range, at) = (
            self.range(bytes.len(), 12),
            self.random.below(bytes.len() + 1),
        );
        let (range, piece) = match self.random.below(24) {
            0 | 1 => (0..bytes.len(), self.example()),
            2 => (0..bytes.len(), self.piece(bytes, is_text)),
            3..=5 => (range, vec![]),
            6 => (at..bytes.len(), vec![]),
            7 => {
                let other = self.example();
                let rest = other[self.random.below(other.len())..].to_vec();
                (at..bytes.len(), rest)
            }
            8 => {
                let count = 2 + self.random.small(70);
                (at..at, self.piece(bytes, is_text).repeat(count))
            }
            9 | 10 => (bytes.len()..bytes.len(), self.piece(bytes, is_text)),
            11..=15 => (at..at, self.piece(bytes, is_text)),
            16 if at < bytes.len() => {
                let step = [1, 255, 32, 224][self.random.below(4)];
                (at..at + 1, vec![bytes[at].wrapping_add(step)])
            }
            17..=20 => {
                // A format may state the length of what follows.
                let piece = self.piece(bytes, is_text);
                (at..bytes.len().min(at + piece.len()), piece)
            }
            _ => (range, self.piece(bytes, is_text)),
        };
        bytes.splice(range, piece);
        bytes.truncate(LONGEST);
    }

    fn list(&mut self, items: &mut Vec<Literal>, pattern: &Literal) {
        let at = self.random.below(items.len());
        match self.random.below(if items.is_empty() { 1 } else { 8 }) {
            0..=2 if items.len() < MOST_ELEMENTS => {
                let mut new = self.random.pick(items).unwrap_or(pattern).clone();
                match &mut new {
                    Literal::Text(text) => *text = String::from_utf8_lossy(&self.example()).into(),
                    other => self.vary(other),
                }
                items.insert(self.random.below(items.len() + 1), new);
            }
            0..=4 => drop(items.remove(at)),
            _ => match &mut items[at] {
                // Most changes to the name of an option only make it unknown.
                Literal::Text(text) if text.contains('=') && !self.random.one_in(8) => {
                    let mut value = Literal::Text(text.split_off(text.find('=').unwrap_or(0) + 1));
                    self.vary(&mut value);
                    if let Literal::Text(value) = value {
                        text.push_str(&value);
                    }
                }
                other => self.vary(other),
            },
        }
    }
}
