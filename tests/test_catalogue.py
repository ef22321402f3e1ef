"""The installed mutators, the selectors that name them, and their page of the manual."""

import re
from collections import Counter

import pytest
from population import catalogue

import mutator_docs
from gamma_framework.api import Family, Preset, UsageError, mutator
from gamma_framework.ground.registry.catalogue import Catalogue

SIZES = """fn_value 21 relational 10 arith 11 bitwise 4 shift 2 assign 11 logical 6 bool_expr 1
    cond 3 match_guard 3 match_arm 1 struct_field 1 range 2 loop 5 return_value 1 unary 2
    literal 14 stmt 2 expr 2 option 4 result 4 try 1 fallback 4 iter 12 string 6 collection 3
    assign_value 1 call 1 call_result 1 parameter 1 regex 6 chain 1"""
# Users have these in configuration that they wrote for cargo-gamma.
GROUPS = {
    "@pedantic": "fn_value.some",
    "@default": "all,!fn_value.some",
    "@all": "all",
    "@extreme": "all",
    "@boundary": "relational,range",
    "@arithmetic": "arith,bitwise,shift,assign",
    "@logical": "logical,bool_expr,cond,match_guard",
    "@control": "cond,match_guard,match_arm,loop,return_value",
    "@removal": "stmt,unary,match_arm,struct_field,collection.omit_element,call,chain",
    "@semantics": "option,result,try,fallback,iter,string,collection,assign_value,call_result,"
    "regex,chain",
    "@literals": "literal",
    "@numeric": "expr,literal.int_to_zero,literal.int_to_one,literal.int_increment,"
    "literal.int_decrement,literal.float_to_zero,literal.float_to_one,literal.float_negate",
    "ROR": "relational,range",
    "AOR": "arith,bitwise,shift",
    "ASR": "assign",
    "LCR": "logical.and_to_or,logical.or_to_and",
    "LOR": "logical,!LCR",
    "COR": "cond,match_guard",
    "UOI": "unary,bool_expr",
    "CRP": "literal",
    "RV": "fn_value.default,fn_value.stated",
}


def chosen(*selectors, among=None):
    """Each selected name, and whether its optimistic edits come too."""
    choices = (among or catalogue()).select(selectors)
    return {choice.mutator.name: choice.optimistic for choice in choices}


def named(name):
    return mutator(name, on="block", examples={})(lambda node, ctx: ())


def test_all_147_mutators_are_installed():
    families = Counter(name.partition(".")[0] for name in catalogue().mutators)
    assert families == {name: int(size) for name, size in re.findall(r"(\w+) (\d+)", SIZES)}
    assert families.total() == 147


def test_every_mutator_is_described():
    assert [name for name, each in catalogue().mutators.items() if not each.description] == []


def test_the_manual_matches_the_mutators():
    written = mutator_docs.PAGE.read_text(encoding="utf-8")
    assert written == mutator_docs.page(catalogue()), "run `python contrib/mutator_docs.py`"


@pytest.mark.parametrize("group", GROUPS)
def test_a_preset_or_alias_has_its_members(group):
    assert chosen(group).keys() == chosen(GROUPS[group]).keys()


def test_no_selector_means_the_default():
    assert chosen() == chosen("@default")


def test_selectors_apply_from_left_to_right():
    assert list(chosen("unary,!unary.remove_neg")) == ["unary.remove_not"]
    assert chosen("unary,!unary.remove_neg,unary.remove_neg") == chosen("unary")
    assert chosen("unary", "!UOI") == {}


def test_a_leading_subtraction_starts_from_the_default():
    assert chosen("!literal") == chosen("@default,!literal")
    assert "arith.add_to_sub" in chosen("!literal")


def test_a_family_is_not_a_prefix():
    assert list(chosen("call")) == ["call.replace_with_default"]


def test_spacing_repetition_and_the_case_of_an_alias_do_not_matter():
    assert chosen(" ror , ", "ROR") == chosen("ROR")


def test_optimistic_edits_come_with_any_selector_but_the_default():
    assert not any(chosen("@default").values())
    assert all(chosen("all").values())
    for selectors in ("@default,try", "try,@default"):
        optimistic = [name for name, wanted in chosen(selectors).items() if wanted]
        assert optimistic == ["try.propagate_to_unwrap"]


@pytest.mark.parametrize("word", ["relationl", "@nothing", "!arith.add", "!"])
def test_an_unknown_selector_is_refused(word):
    with pytest.raises(UsageError, match="unknown mutator"):
        chosen(word)


def test_a_plugin_can_join_a_preset():
    ours = Family([named("a.x"), named("a.y")], (Preset("p", "Ours", ("a.x", "absent")),))
    theirs = Family([named("b.x")], (Preset("p", "Theirs", ("b",)),))
    assert list(chosen("@p", among=Catalogue({"ours": ours, "theirs": theirs}))) == ["a.x", "b.x"]


def test_two_plugins_cannot_define_one_name():
    with pytest.raises(UsageError, match="the first and the second both define"):
        Catalogue({"first": Family([named("a.x")]), "second": Family([named("a.x")])})
