import pytest

from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, check_examples, mutations
from gamma_library import collection, fallback, iterators, propagation, regex, strings, variants

PLUGINS = [variants.option, variants.result, propagation.plugin, fallback.plugin]
PLUGINS += [iterators.plugin, strings.plugin, collection.plugin, regex.plugin]
MUTATORS = {each.name: each for plugin in PLUGINS for each in plugin.create().mutators}
FILTERED = "Some(1).filter(|_| false)"


def replacements(name, code, confidence=Confidence.PROVEN):
    edits = Snippet(code).edits(MUTATORS[name])
    return [edit.replacement for edit in edits if edit.confidence is confidence]


@pytest.mark.parametrize("name", MUTATORS)
def test_examples_hold(name):
    check_examples(MUTATORS[name])


@pytest.mark.parametrize(
    "code",
    [
        "enum Option<T> { Some(T), None } use Option::*; fn f() -> Option<u8> { Some(1) }",
        "enum Option<T> { Some(T), None } use Option::*; fn f() -> Option<u8> { None }",
        "enum Maybe { Some(u8), None } use Maybe::Some; fn f() { let a = Some(1); }",
        "enum Maybe { Some(u8), None } fn f() -> Maybe { Maybe::None }",
        "enum Result<T, E> { Ok(T), Err(E) } use Result::*; fn f() -> Result<u8, u8> { Ok(1) }",
        "fn Err(a: u8) -> Result<u8, u8> { todo!() } fn f() -> Result<u8, u8> { Err(1) }",
    ],
)
def test_an_item_that_shadows_a_variant_is_left_alone(code):
    assert [name for name in MUTATORS if mutations(MUTATORS[name], code)] == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("fn f(a: bool) -> Option<X> { if a { return Some(1); } g() }", "None"),
        ("fn f() -> Result<(u8, Option<u8>), E> { Ok((0, Some(1))) }", "None"),
        ("fn f(a: &X) -> Option<Y<'_>> { Some(1) }", "None"),
        ("fn f(a: X) -> bool { a.next() == Some(1) }", "None"),
        ("fn g(a: Option<u8>) {} fn f() { g(Some(1)) }", "None"),
        ("fn g<T>(a: Option<T>) {} fn f() { g(Some(1)) }", FILTERED),
        ("fn f() -> Option<impl Copy> { Some(1) }", FILTERED),
        ("fn f() -> Option<u8> { g(|| Some(1)) }", FILTERED),
        ("let a = Some(1);", FILTERED),
        ("let a: Option<_> = Some(1);", FILTERED),
        ("let mut a = None; a = Some(1);", FILTERED),
    ],
)
def test_a_bare_none_goes_only_where_its_type_is_settled(code, expected):
    assert replacements("option.some_to_none", code) == [expected]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("option.none_to_some", "struct S; fn f() -> Option<S> { None }"),
        ("option.none_to_some", "fn f<T>() -> Option<T> { None }"),
        ("option.none_to_some", "trait Default {} fn f() -> Option<u8> { None }"),
        ("result.ok_to_err", "fn f() -> std::io::Result<u8> { Ok(1) }"),
        ("result.ok_to_err", "fn f() -> std::fmt::Result { Ok(()) }"),
        ("result.err_to_ok", "fn f() -> Result<u8, u8> { Err(1)?; g() }"),
        ("try.propagate_to_unwrap", "fn f() -> Result<u8, u8> { Err(1)?; g() }"),
        ("try.propagate_to_unwrap", "fn f() -> std::ops::ControlFlow<u8> { g()?; g() }"),
        ("fallback.unwrap_or_to_default", "struct S; fn f(a: Option<S>) { a.unwrap_or(S); }"),
        ("fallback.unwrap_or_to_default", "let a = s.parse().unwrap_or(5_u8);"),
        ("fallback.unwrap_or_else_to_default", "a.unwrap_or_else(String::new)"),
        ("fallback.map_or_to_default", "a.map_or(false, g)"),
        ("iter.take_to_skip", "a.take()"),
        ("iter.last_to_first", "let a = s.chars().map(g); a.last()"),
        ("iter.remove_rev", "fn f(s: &str) -> Rev<Chars> { s.chars().rev() }"),
        ("collection.omit_element", "vec![1]"),
        ("collection.omit_element", "vec![#[cfg(unix)] 1, 2]"),
        ("collection.reverse_vec", 'format!("{}", a)'),
        ("collection.reverse_array", "[a, b] = c;"),
        ("collection.reverse_array", "[a; 2]"),
        ("regex.star_to_plus", 'Glob::new("a*")'),
        ("regex.star_to_plus", 'Regex::new(g("a*"))'),
    ],
)
def test_no_edit_that_is_pointless_or_could_not_compile(name, code):
    assert mutations(MUTATORS[name], code) == []


@pytest.mark.parametrize(
    ("name", "method", "arguments"),
    [
        ("option.is_some_to_is_none", "is_some", ""),
        ("fallback.unwrap_or_to_default", "unwrap_or", "1"),
        ("iter.min_to_max", "min", ""),
        ("iter.skip_to_take", "skip", "1"),
        ("iter.remove_rev", "rev", ""),
        ("iter.remove_sort", "sort", ""),
        ("string.starts_with_to_ends_with", "starts_with", "1"),
    ],
)
def test_a_method_that_only_shares_a_standard_name_is_left_alone(name, method, arguments):
    use = f"fn f(s: S) {{ s.{method}({arguments}); }}"
    own = f"struct S; impl S {{ fn {method}(&self{', a: u8' * bool(arguments)}) {{}} }}"
    assert mutations(MUTATORS[name], use)
    assert mutations(MUTATORS[name], f"{own} {use}") == []


@pytest.mark.parametrize(("result", "expected"), [("u8", ["s.max()"]), ("bool", [])])
def test_a_type_with_both_methods_has_them_swapped_if_they_agree(result, expected):
    code = f"""struct S; impl S {{ fn min(&self) -> u8 {{ 0 }} }}
        impl S {{ fn max(&self) -> {result} {{ todo!() }} }} fn f(s: S) {{ s.min(); }}"""
    assert replacements("iter.min_to_max", code) == expected


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("#[derive(Clone, Debug)] struct E;", "g().unwrap()"),
        ("struct E; impl fmt::Debug for E {}", "g().unwrap()"),
        ("struct E;", "g().ok().unwrap()"),
    ],
)
def test_an_error_is_printed_only_if_it_can_be(error, expected):
    code = f"{error} fn f() -> Result<(), E> {{ g()?; h() }}"
    assert replacements("try.propagate_to_unwrap", code) == [expected]


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("iter.take_to_skip", "reader.take(4).read(b);", "reader.skip(4)"),
        ("iter.remove_filter", "query.filter(a).load();", "query"),
        ("fallback.unwrap_or_to_default", "a.unwrap_or(b);", "a.unwrap_or_default()"),
    ],
)
def test_a_guess_about_an_unseen_type_is_optimistic(name, code, expected):
    assert replacements(name, code, Confidence.OPTIMISTIC) == [expected]


def test_a_long_table_loses_elements_only_at_its_ends():
    code = f"vec![{', '.join(map(str, range(500)))}]"
    assert len(replacements("collection.omit_element", code)) == 32


def test_omitting_keeps_the_element_that_gives_the_type():
    assert replacements("collection.omit_element", "let a = vec![b, None];") == ["vec![b]"]


@pytest.mark.parametrize(
    ("name", "pattern", "expected"),
    [
        ("remove_start_anchor", r"[^a]\^|^b|^*", [r"[^a]\^|b|^*"]),
        ("remove_end_anchor", r"[$]\$\\$", [r"[$]\$\\"]),
        ("star_to_plus", r"\*[*][]*][[:alpha:]*]a*?", [r"\*[*][]*][[:alpha:]*]a+?"]),
        ("star_to_plus", "(?x)a* # b*", ["(?x)a+ # b*"]),
        ("star_to_plus", "(?x:a)#*", ["(?x:a)#+"]),
        ("star_to_plus", "a*[b", []),
        ("star_to_plus", "a*)", []),
        ("optional_to_required", "(?i)(?:a)+?(?P<n>b){2}?c??", ["(?i)(?:a)+?(?P<n>b){2}?c"]),
        ("negate_character_class", r"\[[^^a]", [r"\[[\^a]"]),
        ("negate_character_class", "[a[bc]]", ["[^a[bc]]"]),
        ("negate_character_class", "(?-u)[a]", []),
    ],
)
def test_a_pattern_is_read_by_its_own_syntax(name, pattern, expected):
    found = replacements(f"regex.{name}", f'Regex::new(r"{pattern}")')
    assert found == [f'r"{each}"' for each in expected]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (r'regex::bytes::Regex::new("\\d?\"\n")', r'"\\d\"\n"'),
        ('RegexSet::new(&[r#"a?""#])', 'r#"a""#'),
        ('RegexBuilder::new(r#""?#"#)', r'"\"#"'),
        ('use regex::Regex as Re; fn f() { Re::new("a?"); }', '"a"'),
    ],
)
def test_a_pattern_is_written_back_as_a_valid_literal(code, expected):
    assert replacements("regex.optional_to_required", code) == [expected]
