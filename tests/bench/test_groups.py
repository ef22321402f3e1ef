"""The measure of findings."""

from bench import groups


def report(outcomes, *findings):
    mutants = [{"id": name, "gamma": {"outcome": outcome}} for name, outcome in outcomes.items()]
    listed = [{"cause": cause, "mutants": list(names)} for cause, names in findings]
    return {"files": {"a.rs": {"mutants": mutants}}, "gamma": {"findings": listed}}


def test_only_findings_whose_first_mutant_a_withheld_test_kills_count():
    outcomes = {"a": "killed", "b": "survived", "c": "uncovered", "d": "killed", "e": "killed"}
    whole = report(outcomes, ("unknown", "bc"))
    half = report({}, ("gap", "ab"), ("gap", "cd"), ("gap", "e"))
    found = groups.quality(whole, half)
    assert found == groups.Quality(2, 1, 1, 1, ((0.5, 2), (1.0, 1)))
    assert "75.0% of 2 findings, 50.0% of 1 with several" in groups.describe("x", found)
