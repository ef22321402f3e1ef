"""Runs the mutants that the provers removed, to see whether any proof was wrong."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND, Listed, Lister

_UNBUILT = frozenset({"unviable", "notbuilt"})
_UNSEEN = _UNBUILT | {"survived", "uncovered"}
CONSISTENT = {
    "equivalence": _UNSEEN,
    "validity": _UNBUILT,
    "termination": _UNSEEN | {"timeout", "outofmem"},
}
"""The outcomes that agree with each prover. A mutant that was not judged agrees with none."""
_REPORT = "target/cargo-gamma/gamma-report.json"


def outcomes(copy: Copy, selection: Sequence[str], limits: Limits, log: Path) -> dict[Listed, str]:
    """The outcome of each mutant that a prover removed."""
    listed = Lister(GAMMA_COMMAND, copy, limits).mutants("--proved", *selection)
    proved = [mutant for mutant in listed if mutant.prover in CONSISTENT]
    if not proved:
        return {}
    command = [*GAMMA_COMMAND, "run", *selection]
    command += [word for name in CONSISTENT for word in ("--prover", f"!{name}")]
    command += [word for mutant in proved for word in ("--mutant", mutant.id)]
    # The status says little: a campaign in which nothing compiles fails, as it should here.
    run_limited(command, copy, limits, log)
    if not (copy.root / _REPORT).exists():
        raise BenchError(f"the campaign wrote no report; see {log}")
    files = json.loads((copy.root / _REPORT).read_bytes())["files"].values()
    found = {each["id"]: each["gamma"]["outcome"] for file in files for each in file["mutants"]}
    return {mutant: found.get(mutant.id, "missing") for mutant in proved}


def refuted(judged: Mapping[Listed, str]) -> list[Listed]:
    return [m for m, outcome in judged.items() if outcome not in CONSISTENT[m.prover]]


def describe(crate: str, judged: Mapping[Listed, str]) -> str:
    lines = [f"{crate}: {len(judged)} removed, {len(refuted(judged))} not confirmed"]
    for prover in CONSISTENT:
        counts = Counter(outcome for m, outcome in judged.items() if m.prover == prover)
        tally = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
        lines.append(f"    {prover}: {tally or 'none'}")
    lines += [
        f"    WRONG {m.id} [{m.mutator}] {m} is {judged[m]}, but {m.prover} says: {m.reason}"
        for m in refuted(judged)
    ]
    return "\n".join(lines)
