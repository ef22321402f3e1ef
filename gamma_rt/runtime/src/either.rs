//! Lets the arms of a guard return different types from an `impl Trait` function.

use core::fmt;
use core::iter::FusedIterator;

#[derive(Clone, Copy)]
pub enum Either<L, R> {
    Left(L),
    Right(R),
}

macro_rules! forward {
    ($either:expr, $inner:ident => $call:expr) => {
        match $either {
            Either::Left($inner) => $call,
            Either::Right($inner) => $call,
        }
    };
}

impl<L: Iterator, R: Iterator<Item = L::Item>> Iterator for Either<L, R> {
    type Item = L::Item;

    fn next(&mut self) -> Option<L::Item> {
        forward!(self, inner => inner.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        forward!(self, inner => inner.size_hint())
    }

    fn nth(&mut self, n: usize) -> Option<L::Item> {
        forward!(self, inner => inner.nth(n))
    }

    fn count(self) -> usize {
        forward!(self, inner => inner.count())
    }

    fn last(self) -> Option<L::Item> {
        forward!(self, inner => inner.last())
    }
}

impl<L, R> DoubleEndedIterator for Either<L, R>
where
    L: DoubleEndedIterator,
    R: DoubleEndedIterator<Item = L::Item>,
{
    fn next_back(&mut self) -> Option<L::Item> {
        forward!(self, inner => inner.next_back())
    }
}

impl<L: ExactSizeIterator, R: ExactSizeIterator<Item = L::Item>> ExactSizeIterator
    for Either<L, R>
{
}

impl<L: FusedIterator, R: FusedIterator<Item = L::Item>> FusedIterator for Either<L, R> {}

impl<L: fmt::Debug, R: fmt::Debug> fmt::Debug for Either<L, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        forward!(self, inner => inner.fmt(formatter))
    }
}

impl<L: fmt::Display, R: fmt::Display> fmt::Display for Either<L, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        forward!(self, inner => inner.fmt(formatter))
    }
}
