//! The inputs of a call that a test spells out.

use std::fmt::{self, Display, Write};

#[derive(Clone, PartialEq)]
pub enum Literal {
    /// A value, and the least and the most of its type. A `bool` is one too.
    Integer(i128, i128, i128),
    Float(f64),
    Char(char),
    Text(String),
    Bytes(Vec<u8>),
    /// The elements, and a pattern for new ones.
    List(Vec<Literal>, Box<Literal>),
}

pub struct Hex<'a>(pub &'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_char('"')?;
        self.0.iter().try_for_each(|b| write!(out, "{b:02x}"))?;
        out.write_char('"')
    }
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(","))
}

/// As JSON.
impl Display for Literal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Literal::Integer(value, ..) => write!(out, "{value}"),
            Literal::Float(value) => write!(out, "{value:?}"),
            Literal::Char(value) => write!(out, "{}", *value as u32),
            Literal::Text(text) => Hex(text.as_bytes()).fmt(out),
            Literal::Bytes(bytes) => Hex(bytes).fmt(out),
            Literal::List(items, _) => out.write_str(&list(items)),
        }
    }
}

pub trait FromLiteral: Sized {
    fn of(literal: &'static Literal) -> Option<Self>;
}

macro_rules! from_literal {
    ($($($kind:ty),+: $pattern:pat => $value:expr;)*) => {$($(
        impl FromLiteral for $kind {
            fn of(literal: &'static Literal) -> Option<Self> {
                match literal {
                    $pattern => Some($value),
                    _ => None,
                }
            }
        }
    )+)*};
}

from_literal! {
    u8, u16, u32, u64, u128, usize: Literal::Integer(value, ..) => *value as _;
    i8, i16, i32, i64, i128, isize: Literal::Integer(value, ..) => *value as _;
    bool: Literal::Integer(value, ..) => *value != 0;
    f32, f64: Literal::Float(value) => *value as _;
    char: Literal::Char(value) => *value;
    &'static str: Literal::Text(text) => text;
}

impl FromLiteral for &'static [u8] {
    fn of(literal: &'static Literal) -> Option<Self> {
        match literal {
            Literal::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl<T: FromLiteral> FromLiteral for Vec<T> {
    fn of(literal: &'static Literal) -> Option<Self> {
        match literal {
            Literal::List(items, _) => items.iter().map(T::of).collect(),
            _ => None,
        }
    }
}
