import pytest

from gamma_flow import stmt
from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, check_examples, mutations


@pytest.mark.parametrize("mutator", stmt.plugin.create().mutators, ids=lambda each: each.name)
def test_examples_hold(mutator):
    check_examples(mutator)


@pytest.mark.parametrize("code", ["g()", "let a = g();", "return g();", "if a { g() }"])
def test_a_call_whose_value_is_used_stays(code):
    assert mutations(stmt.delete_call, code) == []


def test_a_call_with_await_or_a_question_mark_is_deleted_by_default():
    edits = Snippet("g(); g()?; g().await;").edits(stmt.delete_call)
    assert [edit.confidence for edit in edits] == [Confidence.PROVEN] * 3


def test_an_assignment_to_a_later_variable_of_the_same_name_is_deleted():
    assert mutations(stmt.delete_assign, "let a; let mut a = 1; a = 2;") == [
        "let a; let mut a = 1; "
    ]
