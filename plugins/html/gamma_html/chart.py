"""Where the points of the trend's chart are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gamma_framework.api import TrendPoint

_STEP = 5


class Chart(NamedTuple):
    bottom: int
    top: int
    """The scores at its edges, in percent."""
    points: list[tuple[float, float, TrendPoint]]
    """In percent of its size, from the left and from the top."""


def chart_of(trend: Sequence[TrendPoint]) -> Chart:
    scores = [point.score for point in trend]
    bottom = min(100 - _STEP, math.floor(min(scores, default=0) / _STEP) * _STEP)
    top = max(bottom + _STEP, math.ceil(max(scores, default=0) / _STEP) * _STEP)
    across = [round(100 * at / max(1, len(trend) - 1), 1) for at in range(len(trend))]
    down = [round(100 * (top - score) / (top - bottom), 1) for score in scores]
    return Chart(bottom, top, list(zip(across, down, trend, strict=True)))
