import pytest

from gamma_console.progress import time_left
from gamma_framework.api import Progress


@pytest.mark.parametrize(
    ("progress", "seconds", "words"),
    [
        (Progress("Judging", 10, 40), 5, ", about 15 s left"),
        (Progress("Judging", 10, 40), 100, ", about 5 min left"),
        (Progress("Judging", 10, 40), 1500, ", about 1 h 15 min left"),
        (Progress("Judging", 10, 40, most_seconds=20), 100, ", about 20 s left"),
        (Progress("Judging", 10, 40), 0.5, ""),
        (Progress("Judging", 0, 40), 5, ""),
        (Progress("Judging", 40, 40), 5, ""),
    ],
)
def test_the_time_left_follows_the_rate_so_far_and_the_budget(progress, seconds, words):
    assert time_left(progress, progress.done, seconds) == words
