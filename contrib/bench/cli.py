"""The commands: some measure, and the others test what Gamma claims."""

import argparse
import json
import os
import shlex
import shutil
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from attrs import asdict, evolve

from bench import (
    contenders,
    coordinator,
    groups,
    jobs,
    launches,
    parity,
    provers,
    reuse,
    suggestions,
    tables,
    warm,
    watching,
)
from bench.corpus import SETS, Crate, crate_named, fetched_copy, fresh_copy
from bench.errors import BenchError
from bench.figures import FLOOR, GAMMA
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND
from bench.race import ORIGIN, race


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    # Unwinding is what ends the contender's processes.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        commands = {
            "run": _run,
            "warm": _warm,
            "coordinator": _coordinator,
            "jobs": _jobs,
            "check": _check,
            "provers": _provers,
            "findings": _findings,
            "reuse": _reuse,
            "suggest": _suggest,
            "watch": _watch,
            "parity": _parity,
            "launches": _launches,
        }
        return commands[options.command](options)
    except (BenchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="measure Gamma, the floor and any peers")
    loop = commands.add_parser("warm", help="measure a warm run after a small edit")
    loop.add_argument("--rounds", type=_positive, default=7, help="of each edit (%(default)s)")
    loop.add_argument("--seed", type=int, default=0, help="picks the edits (%(default)s)")
    hub = commands.add_parser("coordinator", help="measure the coordinator of a cluster")
    hub.add_argument("--mutants", type=_positive, default=100_000, help="at least (%(default)s)")
    wide = commands.add_parser("jobs", help="measure how a campaign gains from more jobs")
    wide.add_argument("--mutants", type=_positive, default=2000, help="about (%(default)s)")
    check = commands.add_parser("check", help="run `gamma audit` on the reports of a run")
    proofs = commands.add_parser("provers", help="run the mutants that the provers removed")
    grouping = commands.add_parser("findings", help="measure how few and how true findings are")
    grouping.add_argument("--seed", type=int, default=0, help="picks the tests (%(default)s)")
    grouping.add_argument("--gamma-args", type=shlex.split, default=[], help="passed to Gamma")
    again = commands.add_parser("reuse", help="measure or check `--incremental verdicts`")
    add = again.add_argument
    add("--rounds", type=int, default=7, help="timed edits of one function (%(default)s)")
    add("--edits", type=_positive, help="instead, compare this many edits with fresh runs")
    add("--git-dir", type=Path, help="instead, compare this repository's last commits")
    add("--commits", type=_positive, default=30, help="for --git-dir (%(default)s)")
    add("--seed", type=int, default=0, help="picks the edits (%(default)s)")
    add("--gamma-args", type=shlex.split, default=["--no-doctests"], help="(%(default)s)")
    search = commands.add_parser("suggest", help="measure and check `gamma suggest`")
    search.add_argument("--search", default="2m", help="its time budget (%(default)s)")
    search.add_argument("--seed", type=int, default=0, help="its seed (%(default)s)")
    search.add_argument("--rounds", type=int, default=20, help="of `cargo test` (%(default)s)")
    live = commands.add_parser("watch", help="measure and check `gamma watch`")
    live.add_argument("--rounds", type=_positive, default=5, help="timed tests (%(default)s)")
    live.add_argument("--saves", type=int, default=200, help="after those (%(default)s)")
    live.add_argument("--seed", type=int, default=0, help="picks the edits (%(default)s)")
    live.add_argument("--gamma-args", type=shlex.split, default=[], help="passed to Gamma")
    peer = commands.add_parser("parity", help="compare Gamma's mutants with cargo-gamma's")
    starts = commands.add_parser("launches", help="measure what containment adds to a launch")
    starts.add_argument("--rounds", type=_positive, default=500, help="of each kind (%(default)s)")
    for command, limit in (
        (run, 600),
        (loop, 600),
        (hub, 3600),
        (search, 900),
        (wide, 3600),
        (check, 3600),
        (proofs, 600),
        (grouping, 3600),
        (again, 3600),
        (live, 3600),
        (peer, 600),
    ):
        add = command.add_argument
        add("--out", type=Path, default=Path("target/bench"), help="results (%(default)s)")
        add("--limit", type=_positive, default=limit, help="seconds for one run (%(default)s)")
        add("--memory", type=_positive, default=2048, help="MiB for one process (%(default)s)")
        if command not in (hub, wide):
            add("--crate", action="append", default=[], help="a name, NAME@VERSION or a folder")
        if command not in (check, hub, wide):
            add("--set", action="append", default=[], choices=SETS, help="corpus part (core)")
    proofs.add_argument("--mutators", help="passed to Gamma")
    add = peer.add_argument
    add("--cargo-gamma", type=_program, metavar="PATH", required=True, help="the peer")
    add("--exact", action="store_true", help="also compile the peer's matched mutants")
    add("--samples", type=_positive, default=3, help="misses shown for a mutator (%(default)s)")
    add = run.add_argument
    add("--release", type=_program, metavar="PATH", help="also measure this `gamma` program")
    add("--cargo-gamma", type=_program, metavar="PATH", help="also measure cargo-gamma")
    add("--tuned", choices=("no", "also", "only"), default="no", help="its 1 s timeout variant")
    add("--peer-limit", type=_positive, help="seconds for cargo-gamma, if not --limit")
    add("--tuned-limit", type=_positive, help="the same for its variant")
    add("--cargo-mutants", type=_program, metavar="PATH", help="also measure cargo-mutants")
    add("--mutators", help="passed to Gamma and to cargo-gamma")
    add("--shards", type=_positive, default=1, help="both gammas judge one of this many")
    add("--doctests", action="store_true", help="let doctests judge, as no peer's do")
    add("--gamma-args", type=shlex.split, default=[], help="for example --gamma-args='-j 1'")
    add = check.add_argument
    add("--sample", type=_positive, default=100, help="for each crate (%(default)s)")
    add("--seed", type=int, default=0, help="picks the sample (%(default)s)")
    return parser


def _positive(word: str) -> int:
    if not word.isdecimal() or not int(word):
        raise argparse.ArgumentTypeError(f"`{word}` is not a whole number above 0")
    return int(word)


def _program(word: str) -> str:
    if not (found := shutil.which(word)):
        raise argparse.ArgumentTypeError(f"`{word}` is not a program")
    return str(Path(found).absolute())


def _run(options: argparse.Namespace) -> int:
    if options.tuned != "no" and not options.cargo_gamma:
        raise BenchError("--tuned needs --cargo-gamma")
    crates = _crates(options)
    selection = ["--mutators", options.mutators] if options.mutators else []
    doctests = [] if options.doctests else ["--no-doctests"]
    ours = [*selection, *doctests, *options.gamma_args]
    field = [contenders.floor(), contenders.gamma(ours)]
    if options.release:
        field.append(contenders.gamma(ours, options.release))
    if options.cargo_gamma:
        field += [
            evolve(
                contenders.cargo_gamma(options.cargo_gamma, selection, tuned=tuned),
                seconds=options.tuned_limit if tuned else options.peer_limit,
            )
            for tuned in {"no": [False], "also": [False, True], "only": [True]}[options.tuned]
        ]
    if options.shards > 1:
        field[1:] = [contenders.on_one_shard(own, options.shards) for own in field[1:]]
    if options.cargo_mutants:
        field.append(contenders.cargo_mutants(options.cargo_mutants))
    print(f"{os.cpu_count()} cores; results in {options.out}", flush=True)
    measurements = []
    for measured in race(crates, field, _limits(options), options.out):
        print(tables.describe(measured), flush=True)
        measurements.append(measured)
    print(f"\n{tables.summary(measurements)}")
    needed = [measured for measured in measurements if measured.contender in (FLOOR, GAMMA)]
    return int(any(measured.failure or measured.stopped for measured in needed))


def _warm(options: argparse.Namespace) -> int:
    for crate in _crates(options):
        log = _kept(options, crate) / "warm.log"
        with fetched_copy(crate) as copy:
            laps = list(warm.laps(copy, options.rounds, options.seed, _limits(options), log))
        print(*warm.describe(crate.name, laps), sep="\n", flush=True)
    return 0


def _coordinator(options: argparse.Namespace) -> int:
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="gamma-bench-") as folder:
        log = options.out / "coordinator.log"
        print(coordinator.measure(Path(folder), options.mutants, _limits(options), log))
    return 0


def _jobs(options: argparse.Namespace) -> int:
    options.out.mkdir(parents=True, exist_ok=True)
    differ = False
    for variant in jobs.VARIANTS:
        few, many = jobs.measure(variant, options.mutants, _limits(options), options.out)
        print(*jobs.describe(variant, few, many), sep="\n", flush=True)
        differ |= few.verdicts != many.verdicts
    return int(differ)


def _check(options: argparse.Namespace) -> int:
    names = [crate_named(word).name for word in options.crate]
    names = names or sorted(path.parent.name for path in options.out.glob(f"*/{GAMMA}.json"))
    if not names:
        raise BenchError(f"no report in {options.out}; `bench run` writes them")
    failed = False
    for name in names:
        kept = (options.out / name).resolve()
        sample = [f"--sample={options.sample}", f"--seed={options.seed}"]
        command = [*GAMMA_COMMAND, "audit", *sample, f"--report={kept / GAMMA}.json"]
        with fetched_copy(Crate(name, (kept / ORIGIN).read_text(encoding="utf-8"))) as copy:
            ended = run_limited(command, copy, _limits(options), kept / "audit.log")
        lines = (kept / "audit.log").read_text(encoding="utf-8").splitlines()
        print(
            name, *(line for line in lines if not line.startswith("agrees")), sep="\n", flush=True
        )
        failed |= ended.status != 0
    return int(failed)


def _provers(options: argparse.Namespace) -> int:
    selection = ["--mutators", options.mutators] if options.mutators else []
    removed = refuted = 0
    for crate in _crates(options):
        log = _kept(options, crate) / "provers.log"
        with fetched_copy(crate) as copy:
            judged = provers.outcomes(copy, selection, _limits(options), log)
        print(provers.describe(crate.name, judged), flush=True)
        removed += len(judged)
        refuted += len(provers.refuted(judged))
    print(f"\n{removed - refuted} of {removed} proofs agree with the campaign")
    return int(refuted > 0)


def _findings(options: argparse.Namespace) -> int:
    parts = []
    for crate in _crates(options):
        with fetched_copy(crate) as copy:
            kept, limits = _kept(options, crate), _limits(options)
            parts.append(groups.measure(copy, options.gamma_args, options.seed, limits, kept))
        print(groups.describe(crate.name, parts[-1]), flush=True)
    print(groups.describe("all", groups.total(parts)))
    return 0


def _reuse(options: argparse.Namespace) -> int:
    options.out.mkdir(parents=True, exist_ok=True)
    rest, steps = (options.gamma_args, _limits(options), options.out / "reuse.log"), []

    def show(found: Iterable[reuse.Step]) -> None:
        for step in found:
            print(reuse.describe(step), flush=True)
            steps.append(step)

    if options.git_dir:
        with tempfile.TemporaryDirectory() as empty, fresh_copy(Path(empty)) as copy:
            # Each commit may need other dependencies.
            del copy.environment["CARGO_NET_OFFLINE"]
            campaigns = reuse.Campaigns(copy, *rest)
            show(reuse.after_commits(campaigns, options.git_dir.resolve(), options.commits))
    for crate in () if options.git_dir else _crates(options):
        print(crate.name, flush=True)
        with fetched_copy(crate) as copy:
            campaigns = reuse.Campaigns(copy, *rest)
            if options.edits:
                show(reuse.after_edits(campaigns, options.edits, options.seed))
            else:
                print(f"  {reuse.costs(campaigns, options.rounds, options.seed)}", flush=True)
    wrong, reused = sum(len(step.differences) for step in steps), sum(s.reused for s in steps)
    if steps:
        print(f"{len(steps)} steps: {reused:,} verdicts reused, {wrong} differ from a fresh run")
    return int(wrong > 0)


def _suggest(options: argparse.Namespace) -> int:
    search, found = (f"--time-budget={options.search}", f"--seed={options.seed}"), []
    for crate in _crates(options):
        with fetched_copy(crate) as copy:
            kept = _kept(options, crate)
            found.append(suggestions.measure(copy, search, options.rounds, _limits(options), kept))
        print(f"{crate.name}: {found[-1]}", flush=True)
    confirmed, wanted = sum(own.confirmed for own in found), sum(own.wanted for own in found)
    print(f"in all: {confirmed:,} of {wanted:,} ({confirmed / max(1, wanted):.0%})")
    return int(any((own.confirmed, own.passes) != (own.claimed, options.rounds) for own in found))


def _watch(options: argparse.Namespace) -> int:
    differences = 0
    for crate in _crates(options):
        with fetched_copy(crate) as copy:
            log = _kept(options, crate) / "watch.log"
            campaigns = reuse.Campaigns(copy, options.gamma_args, _limits(options), log)
            print(crate.name, flush=True)
            differences += watching.measure(campaigns, options.rounds, options.saves, options.seed)
    return int(differences > 0)


def _parity(options: argparse.Namespace) -> int:
    compared = {}
    for crate in _crates(options):
        with fetched_copy(crate) as copy:
            kinds = parity.compare(copy, options.cargo_gamma, _limits(options), exact=options.exact)
        records = [{**asdict(mutant), "kind": kind} for mutant, kind in kinds.items()]
        (_kept(options, crate) / "parity.json").write_text(json.dumps(records), encoding="utf-8")
        print(parity.headline(crate.name, Counter(kinds.values())), flush=True)
        compared[crate.name] = kinds
    counts = Counter(kind for kinds in compared.values() for kind in kinds.values())
    misses = parity.misses(compared, options.samples)
    print("", *misses, "", parity.headline("all", counts), sep="\n")
    if not options.exact:
        print("Matched mutants were taken to be viable; --exact compiles them too.")
    return 0


def _launches(options: argparse.Namespace) -> int:
    print(launches.table(launches.measure(options.rounds)))
    return 0


def _crates(options: argparse.Namespace) -> list[Crate]:
    sets = options.set or ([] if options.crate else ["core"])
    words = [*(name for chosen in sets for name in SETS[chosen]), *options.crate]
    return list(dict.fromkeys(map(crate_named, words)))


def _kept(options: argparse.Namespace, crate: Crate) -> Path:
    folder = Path(options.out, crate.name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _limits(options: argparse.Namespace) -> Limits:
    return Limits(options.limit, options.memory << 20)
