"""CPU time is right even where psutil takes ticks for nanoseconds, as it does under Rosetta."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs sessions")

SAMPLE = """
import os, sys, types, psutil
from gamma_framework.api import Launch
from gamma_macos.tree import SampledTree

real, scale = psutil.Process.cpu_times, float(sys.argv[1])
psutil.Process.cpu_times = lambda p: [t / scale for t in (real(p) if p.pid == os.getpid() else (2, 1))]
watchdog = types.SimpleNamespace(mark={}, watch=lambda *_: None, forget=lambda _: None)
tree = SampledTree(Launch(("/bin/sleep", "60"), ".", {}), 2, (), watchdog, lambda _: 0)
print(tree.usage().cpu)
tree.close()
"""


@pytest.mark.parametrize("undercount", [1, 125 / 3])
def test_three_seconds_are_counted_as_three(undercount):
    printed = subprocess.check_output([sys.executable, "-c", SAMPLE, str(undercount)])
    assert float(printed) == pytest.approx(3)
