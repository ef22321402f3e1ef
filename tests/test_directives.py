"""Directives, in every spelling."""

import re

import pytest
from population import mutants_of

from gamma_framework.ground.model.errors import UsageError


def suppressed(source):
    """The right operands of the sums that are set aside."""
    mutants = mutants_of(source, "arith.add_to_sub")
    return [int(mutant.original.split()[-1]) for mutant in mutants if mutant.suppression]


@pytest.mark.parametrize(
    "directive",
    [
        "#[gamma::skip]",
        "#[gamma::skip()]",
        '#[gamma::skip(arith, reason = "a, b", tag = "t")]',
        "#[gamma::skip(@arithmetic, !shift)]",
        "#[gamma::skip(!literal)]",
        "#[gamma::skip(AOR)]",
        "#[mutants::skip]",
        "#[cfg_attr(test, mutants::skip)]",
        "#[cfg_attr(all(), inline, cfg_attr(test, gamma::skip(arith.add_to_sub)))]",
        "// gamma::skip",
        "//gamma::skip(arith)\r",
        "// #[gamma::skip(arith)]\n#[inline]",
        "#[inline]\n// #[cfg_attr(test, gamma::skip)]\n/// Documented.",
        "#[inline] // gamma::skip",
        "/* gamma::skip */",
    ],
)
def test_a_skip_governs_the_next_item(directive):
    source = f"fn e() {{ a + 1; }}\n{directive}\nfn f() {{ a + 2; }}\nfn g() {{ a + 3; }}"
    assert suppressed(source) == [2]


@pytest.mark.parametrize(
    "text",
    [
        "#[gamma::skip(literal)]",
        "#[cfg_attr(any(), gamma::skip)]",
        "/// gamma::skip",
        "// See gamma::skip",
        "// gamma::ln_beta(x)",
        '#[doc = "gamma::skip"]',
        'const S: &str = "\n// gamma::skip\n";',
    ],
)
def test_what_is_no_skip_for_it_governs_nothing(text):
    assert suppressed(f"{text}\nfn f() {{ a + 2; }}") == []


def test_comments_govern_statements_arms_and_the_widest_construct_on_their_line():
    source = """fn f() {
        a + 1;
        // gamma::skip
        let x = g(a + 2,
            a + 3);
        a + 4; // gamma::skip
        if a + 5 { // gamma::skip
            a + 6;
        }
        g(a + 7,
          a + 8, // gamma::skip
          a + 9);
        match a {
            // gamma::skip
            0 => a + 10,
            _ => vec![
                a + 11, // gamma::skip
                a + 12],
        }
    }"""
    assert suppressed(source) == [2, 3, 4, 5, 6, 8, 10, 11]


def test_ids_narrow_a_skip_to_those_mutants():
    source = "fn f() { a + 1; a + 2; a + 3; }"
    first, _, last = (mutant.id for mutant in mutants_of(source, "arith.add_to_sub"))
    assert suppressed(f'// gamma::skip(id = "{first}", id = "{last}")\n{source}') == [1, 3]
    assert suppressed(f'// gamma::skip(literal, id = "{first}")\n{source}') == []


def test_an_inner_attribute_governs_its_module():
    assert suppressed("mod m { #![gamma::skip]\n fn f() { a + 1; } } fn g() { a + 2; }") == [1]


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ("// gamma::skpi", "unknown directive `gamma::skpi`"),
        ("#[gamma::nonsense]", "unknown directive"),
        ("// gamma::skip(arth)", "unknown mutator `arth`"),
        ("// gamma::skip(arith,)", "stray comma"),
        ("// gamma::skip(arith", "parentheses"),
        ("// gamma::skip(reason = why)", "must be a string"),
        ('// gamma::skip(reasn = "")', "unknown argument `reasn`"),
        ('// gamma::skip(id = "f33a")', "not a mutant's id"),
        ("// gamma::test_timeout_multiplier", "needs a number"),
        ("// gamma::timeout_multiplier(0)", "positive number"),
        ("// gamma::skip(2, test_timeout_multiplier = 3)", "only one"),
        ("// gamma::value(1 +)", "one expression"),
    ],
)
def test_a_malformed_directive_names_its_place(directive, message):
    with pytest.raises(UsageError, match=f"src/lib.rs:2: .*{re.escape(message)}"):
        mutants_of(f"\n{directive}\nfn f() {{}}")


def test_a_stated_value_replaces_the_guesses():
    source = "#[gamma::value(Map::<u8, u8>::new().len())]\nfn f() -> usize { g() }"
    assert [m.replacement for m in mutants_of(source, "fn_value")] == [
        "{ Map::<u8, u8>::new().len() }"
    ]


SUBJECT = """
    // gamma::expect_killed(arith.add_to_sub)
    pub fn checked(a: i32) -> i32 { a + 3 }
    // gamma::expect_survived
    pub fn unchecked(a: i32) -> i32 { a + 3 }
    // gamma::skip(reason = "agreed")
    pub fn skipped(a: i32) -> i32 { a + 3 }
    // gamma::skip(arith)
    pub fn idle(a: i32) -> i32 { a }
    // gamma::skip(literal)
    pub fn unselected(a: i32) -> i32 { a }
    // gamma::skip(arith)
    #[cfg(any())] pub fn absent(a: i32) -> i32 { a + 3 }
    pub struct S(i32);
    impl std::fmt::Debug for S {
        fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            write!(f, "{}", self.0 + 3)
        }
    }
    #[test] fn t() { assert_eq!(checked(5), 8); }
"""


def test_expectations_gate_and_idle_skips_are_reported(crate):
    subject = crate({"src/lib.rs": SUBJECT, "gamma.toml": 'exclude-trait-impls = ["Debug"]'})
    run = subject.run("--mutators", "arith")
    assert {(m["outcome"], m["statusReason"]) for m in run.where("skipped")} == {
        ("ignored", "agreed")
    }
    assert set(run.outcomes("<S as std::fmt::Debug>::fmt")) == {"ignored"}
    assert run.report["gamma"]["notes"] == ["src/lib.rs:7: this `skip` governs no mutant"]
    subject.write({"src/lib.rs": SUBJECT.replace("(checked(5)", "(unchecked(5)")})
    stderr = subject.gamma("run", "--mutators", "arith", status=2).stderr
    assert "3 expectations failed" in stderr
    assert "expected killed, was uncovered" in stderr
    subject.write({"gamma.toml": 'exclude-trait-impls = ["Debgu"]'})
    assert "did you mean `Debug`?" in subject.gamma("list", status=1).stderr


def test_a_timeout_multiplier_gives_a_slow_mutant_time_to_end(crate):
    run = crate("""
        pub fn nap(ms: u64) { std::thread::sleep(std::time::Duration::from_millis(ms)) }
        // gamma::test_timeout_multiplier(0.01)
        pub fn hurried() -> u64 { 50 - 50 }
        // gamma::test_timeout_multiplier(2)
        pub fn patient() -> u64 { 50 - 50 }
        #[test] fn one() { nap(hurried() * 25) }
        #[test] fn two() { nap(patient() * 25) }
    """).run("--mutators", "arith.sub_to_add")
    assert run.outcomes() == ["timeout", "survived"]
