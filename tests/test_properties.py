"""Seeded properties of ids, the lexer and splicing, on generated programs."""

from hypothesis import given, settings
from hypothesis import strategies as st
from population import mutants_of

from gamma_framework.ground.syntax.tokens import one_line, tokens
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.instrument.guard_plan import plan_schema
from gamma_framework.rust.instrument.pieces import piece_around
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.render import render

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)

# `~` stands where a formatter may put anything.
expressions = st.recursive(
    st.sampled_from(["a", "1", "true", '"é\n//"', "b.c", 'r#"x"\n"#', "'\"'"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from(["+", "*", "&&", "<<", "|"]), inner).map("~".join),
        inner.map("(~{}~<~a)".format),
        inner.map("g(~{}~)".format),
        inner.map("(|x|~{})".format),
        st.tuples(inner, inner).map(lambda p: "(if~{}~{{~{}~}}~else~{{~2~}})".format(*p)),
    ),
    max_leaves=6,
)
statements = st.tuples(
    st.sampled_from(["let~x~=~{};", "a~+=~{};", "h({});", "while~{}~{{h(3);}}"]), expressions
).map(lambda pair: pair[0].format(pair[1]))
programs = st.lists(statements, min_size=1, max_size=4).map(
    lambda body: "fn~f(a:~i32)~->~i32~{~" + "~".join(body) + "~a~}"
)
fillers = st.sampled_from(["  ", "\n", "\r\n\t", " /* a /* + */ 1 */ ", " // 1 + 1\n"])


def ids(source, item="f"):
    return [mutant.id for mutant in mutants_of(source) if mutant.item_path == item]


@seeded
@given(programs, fillers)
def test_ids_are_unique_and_survive_reformatting_and_edits_elsewhere(program, filler):
    plain = program.replace("~", " ")
    moved = plain.replace("fn f", "fn e") + program.replace("~", filler)
    assert ids(moved) == ids(plain)
    assert len(set(ids(plain))) == len(ids(plain)) > 0


def test_the_id_scheme_does_not_change():
    (mutant,) = mutants_of("fn f(a: i32) { a < 1; }", "relational.lt_to_le")
    assert mutant.id == "203238c00359"


@seeded
@given(programs, fillers)
def test_one_line_keeps_every_token_but_for_the_spelling_of_line_breaks(program, filler):
    source = program.replace("~", filler)
    respelt = source.replace('"é\n//"', r'"é\n//"').replace('r#"x"\n"#', r'"x\"\n"')
    assert "\n" not in one_line(source)
    assert tokens(one_line(source)) == tokens(respelt)


@seeded
@given(programs, fillers, st.randoms(use_true_random=False))
def test_a_schema_parses_keeps_its_lines_and_has_one_arm_for_each_mutant(program, filler, random):
    source = program.replace("~", filler).encode()
    mutants = mutants_of(source.decode())
    plan = plan_schema(mutants, {"src/lib.rs": source})
    removed, copied = ({m.id for m in mutants if random.random() < 0.2} for _ in range(2))
    pieces = {
        name: piece_around(code, function.body, least=random.choice([0, 30, len(source)]))
        for function in plan.functions
        for name, code in function.code.items()
        if name in copied and name not in {mutant.id for mutant in function.entry.mutants}
    }
    rendered = render(source, plan.functions, Placement(removed, pieces))
    assert not parse(bytes(rendered.text)).raw.has_error
    assert rendered.text.count(b"\n") == source.count(b"\n")
    assert sorted(arm.mutant.id for arm in rendered.arms if arm.mutant) == sorted(
        {m.id for m in mutants} - removed
    )
    assert len({arm.activation for arm in rendered.arms}) == len(rendered.arms)
    for mutant in mutants:
        assert not parse(mutant.apply(source)).raw.has_error
