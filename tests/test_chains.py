"""A long chain costs in step with its length, and is judged as its plain edits are."""

import pytest

from gamma_framework.front.configuration import configure
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.instrument.guard_plan import plan_schema
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.render import render

CHAINS = {
    "sum": ("i64", lambda n: "a" + " + a" * n),
    "calls": ("i64", lambda n: "a" + "\n    - a.abs()" * n),
    "divisions": ("i64", lambda n: "a" + " / 2" * n),
    "parentheses": ("i64", lambda n: "(" * n + "a" + " * a)" * n),
    "conditions": ("bool", lambda n: "a > 0" + " && a != 7" * n),
    "methods": ("i64", lambda n: "a" + ".max(a)" * n),
    "questions": ("Option<i64>", lambda n: "Some(a" + ".checked_add(a)?.min(a)" * (n // 2) + ")"),
}


@pytest.mark.parametrize("name", CHAINS)
def test_twice_the_chain_gives_about_twice_the_text(crate, name):
    returned, chain = CHAINS[name]
    sizes = []
    for length in (40, 80):
        source = f"pub fn f(a: i64) -> {returned} {{ {chain(length)} }}"
        population = Discovery(*configure({"dir": crate(source).root})).population()
        plan = plan_schema(population.mutants, population.sources)
        rendered = render(source.encode(), plan.functions, Placement())
        assert {arm.mutant for arm in rendered.arms} >= {*population.mutants}
        assert len(population.mutants) >= length // 2
        assert rendered.text.count(b"\n") == source.count("\n")
        sizes.append(len(rendered.text))
    assert sizes[1] < 2.3 * sizes[0]


LINKS = 26
LIB = f"""
    use std::cell::RefCell;
    thread_local!(static LOG: RefCell<String> = RefCell::default());
    fn log(event: char) {{ LOG.with(|log| log.borrow_mut().push(event)) }}
    pub struct Loud(char);
    impl Loud {{
        fn n(&self) -> i32 {{ log('n'); 1 }}
        fn min(&self, _: i32) -> Loud {{ Loud('i') }}
        fn max(&self, _: i32) -> Loud {{ Loud('a') }}
        fn same(&self) -> &Self {{ self }}
    }}
    impl Drop for Loud {{ fn drop(&mut self) {{ log(self.0) }} }}

    pub fn operands() {{ match 0{" + Loud('t').n()" * LINKS} {{ _ => log('b') }} }}
    pub fn receivers() {{ match Loud('t'){".min(1).same()" * (LINKS // 2)}.n() {{ _ => log('b') }} }}
    pub fn sum(a: [i32; {LINKS}]) -> i32 {{ 0{"".join(f" + a[{n}]" for n in range(LINKS))} }}
    pub fn constant() -> u8 {{ 0{" + 0" * LINKS} + 1 }}

    #[test] fn operands_outlive_the_match() {{
        operands();
        assert_eq!(LOG.take(), "{"n" * LINKS}b{"t" * LINKS}");
    }}
    #[test] fn receivers_outlive_the_match() {{
        receivers();
        assert_eq!(LOG.take().replace('a', "i"), "nb{"i" * (LINKS // 2)}t");
    }}
    #[test] fn sums() {{ assert_eq!(sum(std::array::from_fn(|n| n as i32 % 2)), {LINKS // 2}); }}
"""


def test_each_link_keeps_its_edit_and_its_temporaries(crate):
    mutators = "arith.add_to_sub,iter.min_to_max"
    run = crate(LIB, edition="2024").run("--mutators", mutators, "--no-doctests")
    assert run.statistics["rounds"] == 1
    assert run.outcomes("operands") == ["survived"] * LINKS
    assert run.outcomes("receivers") == ["survived"] * (LINKS // 2)
    by_link = sorted(run.where("sum"), key=lambda mutant: len(mutant["replacement"]))
    assert [mutant["outcome"] for mutant in by_link] == ["survived", "killed"] * (LINKS // 2)
    assert run.outcomes("constant").count("unviable") == 1
