"""Mutants in macros, `const fn` and statics get the verdicts of their plain edits."""

import pytest
from crates import manifest

MUL = ("--mutators", "arith.add_to_mul")
SOURCE = """
    macro_rules! named { ($name:ident, $k:expr) => { pub fn $name(x: u32) -> u32 { x + $k } }; }
    named!(first, 3);
    named!(second, 4);
    #[macro_export]
    macro_rules! exported { ($x:expr) => { $x + 3 }; }
    macro_rules! unused { ($x:expr) => { $x + 3 }; }
    macro_rules! text { ($e:expr) => { { let _ = $e; stringify!($e) } }; }
    pub fn printed(a: u32) -> &'static str { text!(a + 3) }
    pub fn guard(n: Option<u32>) -> bool { matches!(n, Some(n) if n + 3 == 8) }
    pub fn late(n: Option<u32>) -> bool { matches!(n, Some(n) if n + 3 == 8) }
    pub static LAZY: fn(u32) -> u32 = |x| x + 3;
    thread_local! { pub static SEED: u32 = guard(None) as u32 + 3; }
    pub const fn at_run_time(a: u32) -> u32 { let mut n = 0; while n < 1 { n = 1 } a + 3 }
    /// ```
    /// assert_eq!(subject::exported!(5), 8);
    /// ```
    pub struct Documented;
    #[test] fn t() {
        assert_eq!((second(5), printed(1), guard(Some(5)), late(None)), (9, "a + 3", true, false));
        assert_eq!((LAZY(5), SEED.with(|seed| *seed), at_run_time(5)), (8, 3, 8));
    }
"""


def outcomes(run):
    return {mutant["itemPath"]: mutant["outcome"] for mutant in run.mutants}


def agrees(subject, count):
    return f"{count} of {count} verdicts agree" in subject.gamma("audit").stdout


@pytest.mark.parametrize("edition", ["2015", "2024"])
def test_macros_and_code_that_only_looks_constant_share_the_one_build(crate, edition):
    subject = crate(SOURCE, edition=edition)
    run = subject.run(*MUL)
    assert outcomes(run) == {
        **dict.fromkeys(("named!::$name", "exported!", "printed", "guard"), "killed"),
        **dict.fromkeys(("LAZY", "SEED", "at_run_time"), "killed"),
        **dict.fromkeys(("unused!", "late"), "uncovered"),
    }
    assert run.statistics["rounds"] == 1
    assert "lane" not in run.statistics["phases"]
    assert edition == "2015" or agrees(subject, 9)


def test_what_the_compiler_evaluates_is_rebuilt(crate):
    subject = crate("""
        pub const fn both_sides(a: u32) -> u32 { inner(a) + 3 }
        const fn inner(a: u32) -> u32 { a + 3 }
        pub const fn only_compiled(a: usize) -> usize { a + 3 }
        /// ```
        /// const N: u32 = subject::in_doctest(5);
        /// assert_eq!(N, 8);
        /// ```
        pub const fn in_doctest(a: u32) -> u32 { a + 3 }
        macro_rules! in_constant { ($a:expr) => { $a + 3 }; }
        #[test] fn t() {
            const N: u32 = both_sides(5);
            assert_eq!(N, both_sides(5));
            assert_eq!([0; only_compiled(5)].len(), 8);
            const M: u32 = in_constant!(5);
            assert_eq!(M, 8);
        }
    """)
    assert outcomes(subject.run(*MUL)) == {
        **dict.fromkeys(("both_sides", "inner"), "survived"),
        **dict.fromkeys(("only_compiled", "in_doctest", "in_constant!"), "killed"),
    }


def test_a_macro_that_no_guard_fits_is_judged_all_the_same(crate):
    subject = crate("""
        macro_rules! count { () => { 0 }; ($h:tt $($t:tt)*) => { 2 + count!($($t)*) }; }
        macro_rules! sum { ($($x:expr),*) => { 1 $(+ $x)* }; }
        macro_rules! declare { ($name:ident = $e:expr) => { let $name = $e; }; }
        macro_rules! leave { ($body:expr) => { loop { let _ = id(1) + $body; } }; }
        fn id(a: u32) -> u32 { a }
        pub fn declared(a: u32) -> u32 { declare!(b = a + 3); b }
        pub fn left(a: u32) { leave!(if a > 0 { break } else { 1 }) }
        #[test] fn t() {
            left(1);
            assert_eq!(count!(a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a), 60);
            assert_eq!((sum!(2, 5), declared(5)), (8, 8));
        }
    """)
    found = outcomes(subject.run(*MUL))
    assert found == {
        **dict.fromkeys(("count!", "sum!", "declared"), "killed"),
        "leave!": "survived",
    }


def test_a_long_call_whose_text_a_test_checks_keeps_its_text(crate):
    padding = "let _ = 0; " * 100
    subject = crate(f"""
        macro_rules! text {{ ($e:expr) => {{ {{ let _ = $e; stringify!($e) }} }}; }}
        pub fn printed(a: u32) -> &'static str {{ text!({{ {padding} a + 3 }}) }}
        #[test] fn t() {{ assert!(printed(1).ends_with("a + 3\\n}}") || printed(1).ends_with("a + 3 }}")) }}
    """)
    assert outcomes(subject.run(*MUL)) == {"printed": "killed"}


def test_an_unused_macro_under_a_cfg_that_holds_is_uncovered(crate):
    subject = crate(
        {
            "build.rs": 'fn main() { println!("cargo:rustc-cfg=set"); }',
            "src/lib.rs": """
                #[cfg(set)] macro_rules! kept { ($a:expr) => { $a + 3 }; }
                #[cfg(unset)] macro_rules! dropped { ($a:expr) => { $a + 3 }; }
                pub fn f(a: u32) -> u32 { a + 3 }
                #[test] fn t() { assert_eq!(f(5), 8) } // no line break follows""",
        }
    )
    assert outcomes(subject.run(*MUL)) == {
        "kept!": "uncovered",
        "dropped!": "notbuilt",
        "f": "killed",
    }


def test_a_diff_has_its_constants_judged(crate):
    source = "pub const A: u32 = {} + 3;\npub const B: u32 = 2 + 3;\n#[test] fn t() {{ assert!(A < 9) }}\n"
    subject = crate(source.format(4))
    subject.commit()
    subject.write({"src/lib.rs": source.format(5)})
    assert outcomes(subject.run(*MUL, "--since", "HEAD")) == {"A": "killed"}


def test_a_plugin_can_teach_a_macros_syntax(crate):
    subject = crate("pub fn f(a: u32) { query!(SELECT a + 1 WHERE @ a + 2) }")
    assert subject.listed(*MUL) == []
    plugin = """
        from gamma_framework.api import Family, MacroPart, MacroSyntax, Plugin, Span
        def parts(tree):
            at = next(token for token in tree.children if token.text == "@")
            yield MacroPart(Span(tree.children[at.index + 1].start, tree.end - 1))
        PLUGIN = Plugin(lambda: Family((), macros=(MacroSyntax(("query",), parts),)), api=1, summary="SQL")
    """
    env = subject.install("mutators", "query", plugin)
    assert [mutant["original"] for mutant in subject.listed(*MUL, env=env)] == ["a + 2"]
    subject.write({"src/lib.rs": "pub fn f() { query!() }"})
    assert (
        "the plugin that reads `query!` failed" in subject.gamma("list", env=env, status=3).stderr
    )


def test_the_lines_with_no_mutant_are_listed_with_the_reason(crate):
    subject = crate(
        {
            "Cargo.toml": manifest(),
            "src/lib.rs": """
                macro_rules! flags { () => { const A: u32 = 2 + 3; }; }
                macro_rules! query { ($($t:tt)*) => {}; }
                pub fn f(a: u32) -> u32 {
                    assert!(a + 1 > 0);
                    query!(SELECT a + 1 FROM b);
                    drop(a);
                    a + 3
                }
                #[test] fn t() { assert_eq!(f(5), 8) }
            """,
        }
    )
    expected = {
        1: "it is a constant that a macro defines, which `--rebuild-lane` judges",
        4: "it is an assertion or a log statement",
        5: "it is in a macro, and does not parse as Rust",
        6: "no selected mutator changes it",
    }
    done = subject.gamma("list", "files", *MUL)
    assert done.stdout == "src/lib.rs\n"
    assert all(f"src/lib.rs:{n}: no mutant: {why}\n" in done.stderr for n, why in expected.items())
    assert "4 of 5 lines of logic got no mutant; Gamma could not read 1 (20.0%)" in done.stderr
    run = subject.run(*MUL)
    assert "Gamma could not read 1 line of logic" in run.stdout
    page = (run.artifacts / "gamma-report.html").read_text(encoding="utf-8")
    assert f"<code>src/lib.rs:5</code> {expected[5]}" in page
    report = run.report["gamma"]
    assert {code["lines"][0][0]: code["reason"] for code in report["unmutated"]} == expected
    assert report["logicLines"] == {"src/lib.rs": 5}


def test_a_macro_that_gives_a_place_still_gives_that_place(crate):
    subject = crate("""
        macro_rules! at { ($v:ident, $i:expr) => { $v[$i] }; }
        pub fn clear(v: &mut [u8], i: usize) { at!(v, i + 2).clone_from(&0) }
        #[test] fn t() {
            let mut v = [5, 5, 5, 0];
            clear(&mut v, 1);
            assert_eq!(v, [5, 5, 5, 0]);
        }
    """)
    assert outcomes(subject.run(*MUL)) == {"clear": "killed"}


@pytest.mark.parametrize(
    "doc", ["/// ```compile_fail\n/// {}\n/// ```", '#[doc = include_str!("../a.md")]']
)
def test_a_compile_fail_doctest_kills_a_mutant_that_lets_it_compile(crate, doc):
    code = "const N: u32 = subject::small(10);"
    source = f"""
{doc.format(code)}
pub const fn small(a: u32) -> u32 {{ if too_large(a) {{ panic!() }} a }}
const fn too_large(a: u32) -> bool {{ a >= 10 }}
pub const fn unrelated(a: u32) -> bool {{ a >= 10 }}
#[test] fn t() {{ assert_eq!(small(1), 1) }}
"""
    subject = crate({"src/lib.rs": source, "a.md": f"```compile_fail\n{code}\n```"})
    run = subject.run("--mutators", "relational.ge_to_gt")
    assert outcomes(run) == {"too_large": "killed", "unrelated": "uncovered"}
    assert agrees(subject, 2)


def test_a_macro_of_several_statements_costs_no_search_for_the_error(crate):
    subject = crate("""
        macro_rules! twice { ($e:expr) => { let _ = $e; loop { return $e } }; }
        pub fn f(a: u32) -> u32 { twice!(a + 3); }
        pub fn g(a: u32) -> u32 { a + 3 }
        #[test] fn t() { assert_eq!((f(1), g(1)), (4, 4)) }
    """)
    run = subject.run(*MUL)
    assert (outcomes(run), run.statistics["rounds"]) == ({"f": "killed", "g": "killed"}, 1)


def test_an_edited_jump_that_does_not_compile_costs_the_macros_other_mutants_no_build(crate):
    subject = crate("""
        macro_rules! first {
            ($text:expr) => {{
                let (found, mut n);
                n = 1;
                loop { if n > 3 { found = $text; break; } n = n + 2; }
                (found, n + 3)
            }};
        }
        pub fn f(text: String) -> (String, u32) { first!(text) }
        #[test] fn t() { assert_eq!(f(String::new()).1, 8) }
    """)
    run = subject.run("--mutators=arith.add_to_mul,loop")
    assert set(run.outcomes(mutator="loop")) == {"unviable"}
    assert run.outcomes(mutator="arith") == ["killed", "killed"]
    assert "2 mutants as plain edits" in run.stderr


def test_a_constant_that_never_ends_is_unviable_as_it_is_for_rustc(crate):
    subject = crate("""
        const fn count() -> u32 { let mut n = 1; while n < 9 { n = n + n; } n }
        pub const N: u32 = count();
        #[test] fn t() { assert_eq!(N, 16) }
    """)
    run = subject.run(*MUL, status=3)
    (mutant,) = run.mutants
    assert (mutant["outcome"], run.rebuilt) == ("unviable", 0)
    assert mutant["statusReason"].startswith("long_running_const_eval")


def test_a_long_constant_that_the_source_allows_is_evaluated_to_its_end(crate):
    subject = crate(
        {
            "src/lib.rs": """
            #![allow(long_running_const_eval)]
            mod count;
            pub const N: u32 = count::count(1500);
            #[test] fn t() { assert_eq!(N, 3000) }
        """,
            "src/count.rs": """
            pub const fn count(a: u32) -> u32 { let (mut n, end) = (0, a + a); while n < end { n += 1; } n }
        """,
        }
    )
    assert subject.run(*MUL).outcomes() == ["killed"]
