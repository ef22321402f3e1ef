"""The score and the findings over the stored runs."""

LIBRARY = """\
pub fn double(n: u32) -> u32 { n + n }
pub fn next(n: u32) -> u32 { n + 1 }

#[test]
fn runs() { double(3); next(1); }
"""
ONLY = ("--mutators", "arith.add_to_mul")


def points(run):
    trend = run.report["gamma"]["trend"]
    return [(own["score"], own["findings"], own["opened"], own["closed"]) for own in trend]


def test_each_whole_run_that_changes_something_adds_a_point(crate):
    subject = crate({"src/lib.rs": LIBRARY, "gamma.toml": 'mutators = ["arith.add_to_mul"]'})
    assert points(subject.run()) == [(0, 2, 0, 0)]
    subject.write({"src/lib.rs": LIBRARY.replace("double(3);", "assert_eq!(double(3), 6);")})
    narrow = subject.run("--mutant", subject.last_run().where("double")[0]["id"])
    assert points(narrow) == [(0, 2, 0, 0)]
    assert points(subject.run()) == [(0, 2, 0, 0), (50, 1, 0, 1)]

    summary = subject.home / "summary.md"
    run = subject.run(env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)})
    assert len(points(run)) == 2
    assert "| 50.0% | 1 | 0 | 1 |" in summary.read_text()
    assert "The whole project, over 2 runs" in (run.artifacts / "gamma-report.html").read_text()


def test_a_file_of_a_later_release_is_left_as_it_is(crate):
    stored = b'{"format": 2}'
    subject = crate({"src/lib.rs": LIBRARY, "target/cargo-gamma/gamma-trend.json": stored})
    run = subject.run(*ONLY)
    assert "no trend is kept" in run.stderr
    assert (run.artifacts / "gamma-trend.json").read_bytes() == stored
