//! The shorter and plainer forms of a literal.

use crate::literal::Literal;

/// The boldest come first, and each is simpler than `literal`, so shrinking ends.
pub fn simpler(literal: &Literal) -> Vec<Literal> {
    match literal {
        &Literal::Integer(value, least, most) => {
            let near = [
                value / 10,
                value / 2,
                value - value / 8,
                value - value.signum(),
            ];
            let smaller = (1..=10).chain([value.saturating_abs()]).chain(near);
            // Zero is often a special case, which would make a test say less.
            let is_simpler =
                |new: &i128| (new.unsigned_abs(), *new < 0) < (value.unsigned_abs(), value < 0);
            let kept = smaller.filter(|new| is_simpler(new) && (*new != 0 || most == 1));
            kept.map(|new| Literal::Integer(new, least, most)).collect()
        }
        &Literal::Float(value) => {
            let smaller = [1.0, 2.0, value.trunc(), (value / 2.0).trunc()].into_iter();
            let kept = smaller.filter(|new: &f64| new.abs() < value.abs() && *new != 0.0);
            kept.map(Literal::Float).collect()
        }
        &Literal::Char(value) => plainer(&value).into_iter().map(Literal::Char).collect(),
        Literal::Text(text) => {
            let forms = sequences(&text.chars().collect::<Vec<_>>(), plainer).into_iter();
            forms
                .map(|own| Literal::Text(String::from_iter(own)))
                .collect()
        }
        Literal::Bytes(bytes) => {
            let plain = |byte: &u8| {
                let forms = plainer(&char::from(*byte)).into_iter();
                forms.filter(char::is_ascii).map(|c| c as u8).collect()
            };
            sequences(bytes, plain)
                .into_iter()
                .map(Literal::Bytes)
                .collect()
        }
        Literal::List(items, pattern) => {
            let forms = sequences(items, simpler_element).into_iter();
            forms
                .map(|own| Literal::List(own, pattern.clone()))
                .collect()
        }
    }
}

/// The name of an option stays as it is.
fn simpler_element(element: &Literal) -> Vec<Literal> {
    let mut forms = simpler(element);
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
        'a' => "",
        'b' => "a",
        'c' => "ab",
        '1' => "",
        '0' | '2'..='9' => "1",
        'd'..='z' | 'A' | ' ' | '\n' | 'é' => "abc",
        'B'..='Z' => "abcA",
        '!'..='~' | '\t' | '中' => "abc1 é",
        _ => "abc1 \né中-",
    };
    forms.chars().collect()
}

fn sequences<T: Clone + PartialEq>(items: &[T], simpler: impl Fn(&T) -> Vec<T>) -> Vec<Vec<T>> {
    let (mut found, mut length) = (Vec::new(), items.len());
    while length > 0 {
        let stride = if length <= 4 { 1 } else { length / 2 };
        for start in (0..=items.len() - length).step_by(stride) {
            found.push([&items[..start], &items[start + length..]].concat());
        }
        length = if length <= 4 {
            length - 1
        } else {
            (length / 2).max(4)
        };
    }
    for (at, item) in items.iter().enumerate() {
        for new in simpler(item) {
            let replaced = |(n, old): (usize, &T)| if n == at { &new } else { old }.clone();
            let everywhere = |old: &T| if old == item { &new } else { old }.clone();
            if !items[..at].contains(item) {
                found.push(items.iter().map(everywhere).collect());
            }
            found.push(items.iter().enumerate().map(replaced).collect());
        }
    }
    found.dedup();
    found
}
