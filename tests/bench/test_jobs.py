"""The measure of what more jobs gain."""

from bench import jobs


def test_the_summary_gives_both_ratios_and_names_the_verdicts_that_differ():
    few = jobs.Campaign(4, 60.0, 56.0, 2.0, 1000, {"a": "killed", "b": "survived"})
    many = jobs.Campaign(32, 12.0, 8.0, 2.0, 1000, {"a": "killed", "b": "timeout"})
    text = "\n".join(jobs.describe("plain", few, many))
    assert "1,000 launches, 2.00 ms of CPU a trial" in text
    assert text.endswith("ratios: wall 5.00, sweep 7.00\n  verdicts differ: b")
