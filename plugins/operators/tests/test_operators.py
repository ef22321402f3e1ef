import pytest

from gamma_framework.testing import check_examples, mutations
from gamma_operators import bool_expr, cond, logical, match_guard, ranges, swaps, unary

PLUGINS = [swaps.relational, swaps.arith, swaps.bitwise, swaps.shift, swaps.assign]
PLUGINS += [logical.plugin, cond.plugin, unary.plugin]
PLUGINS += [bool_expr.plugin, match_guard.plugin, ranges.plugin]
MUTATORS = {each.name: each for plugin in PLUGINS for each in plugin.create().mutators}


@pytest.mark.parametrize("name", MUTATORS)
def test_examples_hold(name):
    check_examples(MUTATORS[name])


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("arith.add_to_mul", "a - b + c", "(a - b) * c"),
        ("arith.mul_to_add", "a - b * c", "a - (b + c)"),
        ("arith.mul_to_div", "a**b", "a/ *b"),
        ("relational.gt_to_lt", "a as u8 > b", "(a as u8) < b"),
        ("shift.shr_to_shl", "a as u8 >> b", "(a as u8) << b"),
        ("logical.or_to_and", "a || b && c", "a && (b && c)"),
        ("assign.add_to_mul", "a += 1.0", "a *= 1.0"),
        ("cond.negate", "if let Some(a) = b && a > 1 {}", "if let Some(a) = b && !(a > 1) {}"),
    ],
)
def test_an_edit_keeps_the_operands_grouped(name, code, expected):
    assert mutations(MUTATORS[name], code) == [expected]


@pytest.mark.parametrize("step", ["1", "1_u8", "0x1", "(1)"])
def test_a_counter_is_not_multiplied_by_one(step):
    assert mutations(MUTATORS["assign.add_to_mul"], f"a += {step};") == []


@pytest.mark.parametrize("code", ["0..-1", "*a..*b", "m! {} *b = 1;"])
def test_a_prefix_operator_is_not_taken_for_a_binary_one(code):
    for name in ("arith.sub_to_add", "arith.mul_to_add"):
        assert mutations(MUTATORS[name], code) == []


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("range.exclusive_to_inclusive", "v[..a << b]", ["v[..(a << b) + 1]"]),
        ("range.exclusive_to_inclusive", "v[a..]", []),
        ("range.exclusive_to_inclusive", "0.5..a", []),
        ("range.inclusive_to_exclusive", "a..=0", []),
        ("match_guard.always_true", "match a { b if let Some(c) = b => c, _ => 0 }", []),
        ("bool_expr.negate", "if a > b {}", []),
        ("bool_expr.negate", "let a = true;", []),
        ("bool_expr.negate", "let a: bool = b.into();", []),
        ("bool_expr.negate", "g(a > b);", ["g(!(a > b));"]),
    ],
)
def test_only_a_fitting_place_is_edited(name, code, expected):
    assert mutations(MUTATORS[name], code) == expected
