//! Reads `setup` and `jobs`. Both are words: a list is a count and its items, and text is `x` and hex.

use crate::calls::Step;
use crate::literal::Literal;
use std::ops::Range;
use std::str::{FromStr, SplitAsciiWhitespace};

pub struct Mutant {
    pub arm: [u32; 3],
    /// The site whose coverage is its own.
    pub reached_at: u32,
    /// It can change a value only if its site has one of these marks.
    pub marks: u8,
    pub changes_constants: bool,
    pub traced: Range<u32>,
    /// The sites that show whether it changed a value or a path.
    pub watched: Vec<u32>,
    /// The site that has its function's result, if any.
    pub result: Vec<u32>,
}

impl Mutant {
    pub const NONE: Mutant = Mutant {
        arm: [u32::MAX, u32::MAX, 0],
        reached_at: 0,
        marks: 0,
        changes_constants: false,
        traced: 0..0,
        watched: Vec::new(),
        result: Vec::new(),
    };
}

pub struct Setup {
    pub site_count: u32,
    pub mutants: Vec<Mutant>,
    /// The first has pieces of inputs, the second whole ones, and the others those of one function.
    pub pools: Vec<Vec<Vec<u8>>>,
    pub numbers: Vec<i128>,
}

pub struct Job {
    /// `search`, `each`, `test`, `path` or `shrink`.
    pub kind: String,
    pub runs: usize,
    pub mutants: Vec<usize>,
    pub steps: Vec<Step>,
}

pub struct Jobs {
    pub seed: u64,
    pub seconds: f64,
    /// For each mutant, how much it has been tried. It is negative if it is not to be tried.
    pub effort: Vec<i64>,
    pub jobs: Vec<Job>,
}

struct Words<'a>(SplitAsciiWhitespace<'a>);

impl Words<'_> {
    fn next<T: FromStr>(&mut self) -> T {
        let word = self.0.next().and_then(|word| word.parse().ok());
        word.expect("a word of the expected kind")
    }

    fn flag(&mut self) -> bool {
        self.next::<u8>() != 0
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.next::<usize>()).map(|_| item(self)).collect()
    }

    fn bytes(&mut self) -> Vec<u8> {
        let word: String = self.next();
        let byte = |at| u8::from_str_radix(&word[at..at + 2], 16).expect("hex");
        (1..word.len()).step_by(2).map(byte).collect()
    }

    fn literal(&mut self) -> Literal {
        match self.next() {
            'i' => Literal::Integer(self.next(), self.next(), self.next()),
            'f' => Literal::Float(self.next()),
            'c' => Literal::Char(char::from_u32(self.next()).expect("a character")),
            't' => Literal::Text(String::from_utf8_lossy(&self.bytes()).into()),
            'b' => Literal::Bytes(self.bytes()),
            _ => Literal::List(self.list(Self::literal), self.literal().into()),
        }
    }

    fn step(&mut self) -> Step {
        Step {
            operation: self.next(),
            may_panic: self.flag(),
            arguments: self.list(Self::next),
            freed: self.list(Self::next),
            pool: self.next(),
            literal: self.list(Self::literal).pop(),
        }
    }
}

pub fn setup(text: &str) -> Setup {
    let words = &mut Words(text.split_ascii_whitespace());
    Setup {
        site_count: words.next(),
        mutants: words.list(|words| Mutant {
            arm: [words.next(), words.next(), words.next()],
            reached_at: words.next(),
            marks: words.next(),
            changes_constants: words.flag(),
            traced: words.next()..words.next(),
            watched: words.list(Words::next),
            result: words.list(Words::next),
        }),
        pools: words.list(|words| words.list(Words::bytes)),
        numbers: words.list(Words::next),
    }
}

pub fn jobs(text: &str) -> Jobs {
    let words = &mut Words(text.split_ascii_whitespace());
    Jobs {
        seed: words.next(),
        seconds: words.next(),
        effort: words.list(Words::next),
        jobs: words.list(|words| Job {
            kind: words.next(),
            runs: words.next(),
            mutants: words.list(Words::next),
            steps: words.list(Words::step),
        }),
    }
}
