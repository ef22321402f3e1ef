import pytest

from gamma_framework.api import Confidence
from gamma_framework.testing import Snippet, mutations
from gamma_library.chains import drop_call


@pytest.mark.parametrize(
    ("code", "confidences"),
    [
        ("for n in v.iter().chain(w) {}", [Confidence.PROVEN]),
        ("let a = b.unknown(1);", [Confidence.UNCHECKED]),
        ("let a = b.parse::<u8>();", [Confidence.UNCHECKED]),
        ("b.first(1).second(2);", [Confidence.UNCHECKED] * 2),
    ],
)
def test_only_a_call_that_is_known_to_keep_its_type_is_proven(code, confidences):
    assert [edit.confidence for edit in Snippet(code).edits(drop_call)] == confidences


@pytest.mark.parametrize(
    "code", ["let a = b.clone().as_ref();", "b.push(1);", "for n in v.iter().rev() {}"]
)
def test_a_conversion_and_what_another_mutator_drops_are_left(code):
    assert mutations(drop_call, code) == []
