"""Measurements as text."""

from collections.abc import Sequence

from bench.figures import FLOOR, GAMMA, Figure, Measurement, cost, gamma_on, mean, over_floor, ratio

_HEADINGS = (
    *("Crate", "Contender", "Wall, s", "Rounds", "Launches"),
    *("Peak, MiB", "Judged", "Cost, s", "Ratio"),
)


def describe(measured: Measurement) -> str:
    """One run, with what does not fit in the table."""
    lines = [f"{measured.crate}: {measured.contender}: {measured.seconds:.1f} s"]
    if measured.stopped:
        lines.append("stopped at the time limit")
    if measured.failure:
        lines.append(f"failed: {measured.failure}")
    if measured.first_finding:
        lines.append(f"first finding after {measured.first_finding:.1f} s")
    if phases := measured.findings.phases:
        lines.append(", ".join(f"{name} {seconds:.1f} s" for name, seconds in phases.items()))
    if outcomes := measured.findings.outcomes:
        lines.append(", ".join(f"{count} {name}" for name, count in outcomes.items()))
    return "\n    ".join(lines)


def summary(measurements: Sequence[Measurement]) -> str:
    rows = [_row(measured, gamma_on(measured.crate, measurements)) for measured in measurements]
    return "\n".join([*_markdown([_HEADINGS, *rows]), "", *_means(measurements)]).rstrip()


def _row(measured: Measurement, gamma: Measurement | None) -> Sequence[str]:
    found = measured.findings
    wall = f"{'>' if measured.stopped else ''}{measured.seconds:.1f}"
    counts = (found.rounds, found.launches, measured.peak_memory >> 20, found.judged or None)
    return (
        measured.crate,
        measured.contender,
        "failed" if measured.failure else wall,
        *("" if count is None else f"{count:,}" for count in counts),
        _figure(cost(measured, gamma), ".4f"),
        _figure(ratio(measured, gamma), ".1f"),
    )


def _means(measurements: Sequence[Measurement]) -> list[str]:
    lines = []
    for peer in sorted({measured.contender for measured in measurements} - {FLOOR, GAMMA}):
        runs = [measured for measured in measurements if measured.contender == peer]
        if ratios := [r for run in runs if (r := ratio(run, gamma_on(run.crate, measurements)))]:
            lines.append(
                f"{peer} costs {_figure(mean(ratios), '.1f')} times as much as Gamma "
                f"(geometric mean over {len(ratios)} of {len(runs)} crates)"
            )
    if multiples := over_floor(measurements):
        lines.append(f"Gamma takes {mean(multiples).value:.1f} times as long as the floor")
    return lines


def _figure(figure: Figure | None, style: str) -> str:
    return "" if figure is None else f"{'>' if figure.lower_bound else ''}{figure.value:{style}}"


def _markdown(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled]
