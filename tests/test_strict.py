"""What a wrong value in the configuration is told."""

from typing import Literal

import pytest

from gamma_framework.front.configuration import settings_in
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.settings.strict import structure


@pytest.mark.parametrize(
    ("key", "value", "choices"),
    [
        ("incremental", "yes", "`no`, `build` or `verdicts`"),
        ("incremental", False, "`no`, `build` or `verdicts`"),
        ("memory", ["off"], "`off`, `measure` or `enforce`"),
    ],
)
def test_a_wrong_choice_is_given_the_right_ones(tmp_path, key, value, choices):
    with pytest.raises(UsageError) as raised:
        settings_in({key: value}, tmp_path / "gamma.toml")
    assert str(raised.value).endswith(f"expected {choices}, found {value!r}")


def test_true_is_not_taken_for_the_choice_one():
    assert structure(1, Literal[1], "level") == 1
    with pytest.raises(UsageError, match="level: expected `1`, found True"):
        structure(True, Literal[1], "level")
