import pytest

from gamma_framework.api import UsageError, encode_report
from gamma_framework.testing import check_command, run_command, sample_report, sample_result
from gamma_hotspots import PLUGIN


@pytest.fixture
def hotspots(tmp_path, capsys):
    def rows(*args, **outcomes):
        results = (
            sample_result(outcome, id=f"{function}{number}", item_path=function)
            for function, listed in outcomes.items()
            for number, outcome in enumerate(listed.split())
        )
        (path := tmp_path / "report.json").write_bytes(encode_report(sample_report(*results)))
        run_command(PLUGIN, "--report", path, *args)
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return rows


def test_it_conforms():
    check_command(PLUGIN)


def test_the_function_with_the_most_undetected_mutants_comes_first(hotspots):
    outcomes = {"a": "survived killed unviable", "b": "timeout uncovered", "c": "killed"}
    assert hotspots(**outcomes)[1:] == ["2 2 b src/lib.rs", "1 2 a src/lib.rs"]
    assert hotspots("--top", "1", **outcomes)[1:] == ["2 2 b src/lib.rs"]


def test_it_says_when_every_mutant_was_killed(hotspots):
    assert hotspots(a="killed") == ["No mutant is undetected"]


@pytest.mark.parametrize("top", ["-1", "many"])
def test_a_bad_count_is_a_usage_error(hotspots, top):
    with pytest.raises(UsageError, match="--top"):
        hotspots(f"--top={top}", a="survived")
