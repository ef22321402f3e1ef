//! The shorter and plainer forms of a literal.

use crate::literal::Literal;

type Forms<T> = Box<dyn Iterator<Item = T>>;

/// All but the first `skipped`. The boldest come first, and each is simpler, so shrinking ends.
pub fn simpler(literal: &Literal, skipped: usize) -> Forms<Literal> {
    match literal.clone() {
        Literal::Integer(value, least, most) => {
            let near = [
                value / 10,
                value / 2,
                value - value / 8,
                value - value.signum(),
            ];
            let smaller = (0..=10).chain([value.saturating_abs()]).chain(near);
            let size = |own: i128| (own.unsigned_abs(), own < 0);
            // Zero is often a special case, which would make a test say less.
            let kept =
                smaller.filter(move |&new| size(new) < size(value) && (new != 0 || most == 1));
            Box::new(
                kept.skip(skipped)
                    .map(move |new| Literal::Integer(new, least, most)),
            )
        }
        Literal::Float(value) => {
            let smaller = [1.0, 2.0, value.trunc(), (value / 2.0).trunc()].into_iter();
            let kept = smaller.filter(move |new: &f64| new.abs() < value.abs() && *new != 0.0);
            Box::new(kept.skip(skipped).map(Literal::Float))
        }
        Literal::Char(value) => {
            Box::new(plainer(&value).into_iter().skip(skipped).map(Literal::Char))
        }
        Literal::Text(text) => {
            let counted = with_shorter_count(&text);
            let rest = skipped.saturating_sub(counted.len());
            let forms = sequences(text.chars().collect(), plainer, rest).map(String::from_iter);
            Box::new(
                counted
                    .into_iter()
                    .skip(skipped)
                    .chain(forms)
                    .map(Literal::Text),
            )
        }
        Literal::Bytes(bytes) => {
            let plain = |byte: &u8| {
                let forms = plainer(&char::from(*byte)).into_iter();
                forms.filter(char::is_ascii).map(|c| c as u8).collect()
            };
            Box::new(sequences(bytes, plain, skipped).map(Literal::Bytes))
        }
        Literal::List(items, pattern) => {
            let forms = sequences(items, simpler_element, skipped);
            Box::new(forms.map(move |own| Literal::List(own, pattern.clone())))
        }
    }
}

/// A number may give the length of what follows it, and then neither can shrink alone.
fn with_shorter_count(text: &str) -> Vec<String> {
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let shorter = |start: usize| {
        let end = (start..).find(|&at| !is_digit(at))?;
        let count = text[start..end]
            .parse()
            .ok()
            .filter(|&own: &usize| own > 1)?;
        let rest = text.get(end.checked_add(count)?..)?;
        Some(format!("{}1a{rest}", &text[..start]))
    };
    (0..text.len())
        .filter(|&at| is_digit(at))
        .filter_map(shorter)
        .collect()
}

/// The name of an option stays as it is.
fn simpler_element(element: &Literal) -> Vec<Literal> {
    let mut forms: Vec<_> = simpler(element, 0).collect();
    if let Literal::Text(old) = element {
        let name = old
            .split_inclusive('=')
            .next()
            .filter(|own| own.starts_with("--"));
        let keeps_name = |new: &String| new.starts_with(name.unwrap_or_default());
        forms.retain(|form| matches!(form, Literal::Text(new) if keeps_name(new)));
    }
    forms
}

fn plainer(own: &char) -> Vec<char> {
    let forms: &str = match own {
        'a' | '1' => "",
        'b' => "a",
        'c' => "ab",
        '0' | '2'..='9' => "1",
        'd'..='z' | 'A' | ' ' | '\n' | 'é' => "abc",
        'B'..='Z' => "abcA",
        '!'..='~' | '\t' | '中' => "abc1 é",
        _ => "abc1 \né中-",
    };
    forms.chars().collect()
}

enum Change<T> {
    Cut(usize, usize),
    Replace(usize, T),
    /// Every item that is equal to the one there.
    ReplaceAll(usize, T),
}

fn sequences<T: Clone + PartialEq + 'static>(
    items: Vec<T>,
    simpler: impl Fn(&T) -> Vec<T>,
    skipped: usize,
) -> Forms<Vec<T>> {
    let (mut changes, mut length) = (Vec::new(), items.len());
    while length > 0 {
        let stride = if length <= 4 { 1 } else { length / 2 };
        let starts = (0..=items.len() - length).step_by(stride);
        changes.extend(starts.map(|start| Change::Cut(start, start + length)));
        length = if length <= 4 {
            length - 1
        } else {
            (length / 2).max(4)
        };
    }
    for (at, item) in items.iter().enumerate() {
        let is_first_of_many = !items[..at].contains(item) && items[at + 1..].contains(item);
        for new in simpler(item) {
            changes.extend(is_first_of_many.then(|| Change::ReplaceAll(at, new.clone())));
            changes.push(Change::Replace(at, new));
        }
    }
    Box::new(changes.into_iter().skip(skipped).map(move |change| {
        let mut own = items.clone();
        match change {
            Change::Cut(start, end) => drop(own.drain(start..end)),
            Change::Replace(at, new) => own[at] = new,
            Change::ReplaceAll(at, new) => {
                let equal = own.iter_mut().filter(|old| **old == items[at]);
                equal.for_each(|old| *old = new.clone());
            }
        }
        own
    }))
}
