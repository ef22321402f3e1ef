//! The forms that the attributes' arguments may take.

use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

pub struct Malformed(pub Span, pub String);

fn malformed<T>(span: Span, problem: impl Into<String>) -> Result<T, Malformed> {
    Err(Malformed(span, problem.into()))
}

pub fn selection(args: TokenStream) -> Result<(), Malformed> {
    count_multipliers(args).map(drop)
}

pub fn multiplier(args: TokenStream) -> Result<(), Malformed> {
    match count_multipliers(args)? {
        0 => malformed(Span::call_site(), "expected a multiplier, such as `3.0`"),
        _ => Ok(()),
    }
}

pub fn expression(args: TokenStream) -> Result<(), Malformed> {
    // Commas are not counted, since `Map::<K, V>::new()` is one expression.
    if split(&flattened(args))?.is_empty() {
        return malformed(Span::call_site(), "expected an expression");
    }
    Ok(())
}

pub fn name(args: TokenStream) -> Result<(), Malformed> {
    let tokens = flattened(args);
    match split(&tokens)?[..] {
        [name] if string(name).is_some_and(|text| !text.trim().is_empty()) => Ok(()),
        _ => malformed(
            tokens.first().map_or_else(Span::call_site, TokenTree::span),
            "expected one name, as a string that is not empty",
        ),
    }
}

/// Checks a list of selectors, `key = value` pairs and at most one multiplier.
fn count_multipliers(args: TokenStream) -> Result<usize, Malformed> {
    let mut count = 0;
    for argument in split(&flattened(args))? {
        if let Some(number) = multiplier_in(argument)? {
            let span = number[0].span();
            if !is_positive(number) {
                return malformed(span, "a multiplier must be a positive number");
            }
            count += 1;
            if count > 1 {
                return malformed(span, "only one multiplier may be given");
            }
        }
    }
    Ok(count)
}

/// Checks one argument, which is not empty, and gives its value if it states a multiplier.
fn multiplier_in(argument: &[TokenTree]) -> Result<Option<&[TokenTree]>, Malformed> {
    let (key, span) = (argument[0].to_string(), argument[0].span());
    let is_text = key == "reason" || key == "tag" || key == "id";
    let value = match argument.iter().position(|token| is_punct(token, '=')) {
        Some(1) => &argument[2..],
        Some(at) => {
            return malformed(
                argument[at].span(),
                "expected one name before `=`; is a comma missing?",
            )
        }
        None if is_text => &[],
        None => {
            let is_number = key.starts_with(|c: char| c.is_ascii_digit())
                || key.starts_with('-') && matches!(argument.last(), Some(TokenTree::Literal(_)));
            return Ok(is_number.then_some(argument));
        }
    };
    match value.first() {
        None => malformed(span, format!("`{key}` needs a value, after `=`")),
        Some(first) if is_text && string(value).is_none() => {
            malformed(first.span(), format!("`{key}` must be a string"))
        }
        Some(first) if key == "id" && !string(value).is_some_and(|text| is_id(&text)) => {
            malformed(first.span(), "`id` must be 12 hex digits")
        }
        Some(_) => Ok(key.ends_with("multiplier").then_some(value)),
    }
}

fn split(tokens: &[TokenTree]) -> Result<Vec<&[TokenTree]>, Malformed> {
    let is_comma = |token: &TokenTree| is_punct(token, ',');
    for (at, token) in tokens.iter().enumerate() {
        if is_comma(token) && (at == 0 || at + 1 == tokens.len() || is_comma(&tokens[at + 1])) {
            return malformed(token.span(), "stray comma");
        }
    }
    Ok(tokens.split(is_comma).filter(|a| !a.is_empty()).collect())
}

/// The tokens, without the invisible groups that `macro_rules!` puts around its fragments.
fn flattened(stream: TokenStream) -> Vec<TokenTree> {
    let tokens = stream.into_iter().flat_map(|token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            flattened(group.stream())
        }
        other => vec![other],
    });
    tokens.collect()
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// What stands between the quotes, if the tokens are one plain or raw string.
fn string(tokens: &[TokenTree]) -> Option<String> {
    let [TokenTree::Literal(literal)] = tokens else {
        return None;
    };
    let text = literal.to_string();
    let quoted = text.trim_start_matches('r').trim_matches('#');
    Some(quoted.strip_prefix('"')?.strip_suffix('"')?.to_owned())
}

fn is_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_positive(tokens: &[TokenTree]) -> bool {
    let [TokenTree::Literal(literal)] = tokens else {
        return false;
    };
    let text = literal.to_string().replace('_', "");
    let digits = text.split(['f', 'i', 'u']).next().unwrap_or_default();
    matches!(digits.parse::<f64>(), Ok(number) if number > 0.0 && number.is_finite())
}
