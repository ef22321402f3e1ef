//! Attributes that direct Gamma, a mutation tester.
//!
//! Gamma reads them from the source. Here they only check the form of their arguments, and expand
//! to the item as it was. Mutator names depend on the installed plugins, so Gamma checks those.
//!
//! Stable Rust allows no such attribute on a statement, an expression or `mod name;`. Write a
//! comment there: `// gamma::skip(arith)`.

mod arguments;

use arguments::Malformed;
use proc_macro::{Delimiter, Group, Ident, Literal, Punct, Spacing, TokenStream, TokenTree};

/// Leaves out the item's mutants: all of them, or those that the selectors and any `id = ".."` name.
///
/// ```
/// #[gamma::skip(arith, reason = "any mixing will do", tag = "hash")]
/// fn mix(a: u32) -> u32 { a ^ (a / 7) }
/// ```
#[proc_macro_attribute]
pub fn skip(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "skip", arguments::selection(args))
}

/// Fails the campaign unless the tests kill these mutants. Takes the arguments of [`macro@skip`].
#[proc_macro_attribute]
pub fn expect_killed(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "expect_killed", arguments::selection(args))
}

/// Fails the campaign if the tests kill these mutants. Takes the arguments of [`macro@skip`].
#[proc_macro_attribute]
pub fn expect_survived(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "expect_survived", arguments::selection(args))
}

/// Scales the time limit of the item's mutants: `#[gamma::test_timeout_multiplier(3.0)]`.
#[proc_macro_attribute]
pub fn test_timeout_multiplier(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "test_timeout_multiplier", arguments::multiplier(args))
}

/// Another name for [`macro@test_timeout_multiplier`].
#[proc_macro_attribute]
pub fn timeout_multiplier(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "timeout_multiplier", arguments::multiplier(args))
}

/// States an expression to replace the function's body with: `#[gamma::value(Level::Off)]`.
#[proc_macro_attribute]
pub fn value(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "value", arguments::expression(args))
}

/// Names something that a test, or a module of tests, shares: `#[gamma::resource("database")]`.
#[proc_macro_attribute]
pub fn resource(args: TokenStream, item: TokenStream) -> TokenStream {
    unchanged(item, "resource", arguments::name(args))
}

fn unchanged(item: TokenStream, attribute: &str, checked: Result<(), Malformed>) -> TokenStream {
    let Malformed(span, problem) = match checked {
        Ok(()) => return item,
        Err(malformed) => malformed,
    };
    let message = TokenTree::from(Literal::string(&format!("gamma::{attribute}: {problem}")));
    let error: [TokenTree; 3] = [
        Ident::new("compile_error", span).into(),
        Punct::new('!', Spacing::Alone).into(),
        Group::new(Delimiter::Brace, message.into()).into(),
    ];
    let error = error.into_iter().map(|mut token| {
        token.set_span(span);
        token
    });
    // The item stays, or each use of it would be one more error.
    error.chain(item).collect()
}
