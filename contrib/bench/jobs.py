"""How much faster a campaign is with more jobs, when its tests wait and do not compute."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from bench.corpus import Copy, fresh_copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited

VARIANTS = ("plain", "fixture")
_FEW_JOBS, _MANY_JOBS, _TESTS = 4, 32, 32
_MUTANTS_EACH = 27
_FUNCTION = (
    "pub fn f{n}(a: i64, b: i64) -> i64 {{ if a < b {{ a + b * {n} }} else {{ a - b / 3 }} }}\n"
)
_CHECK = "assert_eq!((f{n}(2, 5), f{n}(9, 6)), ({first}, 7));"
_SLEEP = "std::thread::sleep(std::time::Duration::from_millis(100));"
_READ = 'assert_eq!(std::fs::read_to_string("fixture.txt").unwrap(), "fixture");'
# A parent learns only the sum of a child's CPU time and that of its descendants.
_GAMMA_WITH_CPU_TIME = """
import atexit, pathlib, runpy, sys, time
path = pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: path.write_text(str(time.process_time())))
runpy.run_module("gamma_framework", run_name="__main__", alter_sys=True)
"""


@frozen
class Campaign:
    jobs: int
    wall: float
    sweep: float
    cpu: float
    """Seconds of Gamma's own process, without its children."""
    launches: int
    verdicts: Mapping[str, str]


def measure(variant: str, mutants: int, limits: Limits, logs: Path) -> tuple[Campaign, Campaign]:
    with tempfile.TemporaryDirectory(prefix="gamma-bench-") as folder:
        generate(root := Path(folder, "subject"), mutants, reads_fixture=variant == "fixture")
        with fresh_copy(root) as copy:
            log = logs / f"jobs-{variant}-warm-up.log"
            _campaign(copy, _MANY_JOBS, limits, log, "--mutators=arith.mul_to_div")
            few, many = (
                _campaign(copy, jobs, limits, logs / f"jobs-{variant}-{jobs}.log")
                for jobs in (_FEW_JOBS, _MANY_JOBS)
            )
    return few, many


def describe(variant: str, few: Campaign, many: Campaign) -> Iterator[str]:
    counts = Counter(few.verdicts.values()).most_common()
    outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts)
    yield f"{variant}: {len(few.verdicts):,} mutants ({outcomes})"
    for own in (few, many):
        yield (
            f"  -j {own.jobs:<2}  wall {own.wall:.1f} s, sweep {own.sweep:.1f} s, "
            f"{own.launches:,} launches, {1000 * own.cpu / own.launches:.2f} ms of CPU a trial"
        )
    yield f"  ratios: wall {few.wall / many.wall:.2f}, sweep {few.sweep / many.sweep:.2f}"
    differing = sorted({name for name, _ in few.verdicts.items() ^ many.verdicts.items()})
    yield f"  verdicts differ: {', '.join(differing)}" if differing else "  verdicts are equal"


def generate(root: Path, mutants: int, reads_fixture: bool) -> None:
    numbers = range(2, 2 + max(1, round(mutants / _MUTANTS_EACH)))
    code = [_FUNCTION.format(n=n) for n in numbers]
    start = f"{_SLEEP} {_READ}" if reads_fixture else _SLEEP
    for test in range(_TESTS):
        checks = " ".join(_CHECK.format(n=n, first=2 + 5 * n) for n in numbers[test::_TESTS])
        code.append(f"#[test] fn t{test}() {{ {start} {checks} }}\n")
    (root / "src").mkdir(parents=True)
    (root / "src/lib.rs").write_text("".join(code))
    (root / "fixture.txt").write_text("fixture")
    manifest = '[package]\nname = "subject"\nversion = "0.1.0"\nedition = "2021"\n'
    (root / "Cargo.toml").write_text(manifest)


def _campaign(copy: Copy, jobs: int, limits: Limits, log: Path, *args: str) -> Campaign:
    # Known killers would favour the later campaign.
    for history in Path(copy.environment["XDG_CACHE_HOME"]).glob("gamma/*/history.json"):
        history.unlink()
    cpu = copy.root.with_name("cpu-seconds")
    gamma = [sys.executable, "-c", _GAMMA_WITH_CPU_TIME, str(cpu)]
    ended = run_limited([*gamma, "run", "--no-doctests", f"-j{jobs}", *args], copy, limits, log)
    if ended.status != 0:
        raise BenchError(f"the campaign failed or passed its time limit; see {log}")
    report = json.loads((copy.root / "target/cargo-gamma/gamma-report.json").read_bytes())
    statistics = report["gamma"]["statistics"]
    mutants = (mutant for file in report["files"].values() for mutant in file["mutants"])
    return Campaign(
        jobs,
        ended.seconds,
        statistics["phases"]["sweep"],
        float(cpu.read_text()),
        statistics["launches"],
        {mutant["id"]: mutant["gamma"]["outcome"] for mutant in mutants},
    )
