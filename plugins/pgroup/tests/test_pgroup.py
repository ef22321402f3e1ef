import os
import sys

import psutil
import pytest

from gamma_framework.api import Launch
from gamma_pgroup import ProcessGroups

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")


def test_closing_a_tree_ends_a_child_that_outlives_its_parent(tmp_path):
    code = "import subprocess as s; print(s.Popen(['sleep', '60']).pid); raise SystemExit(3)"
    with (tmp_path / "out").open("wb") as output:
        launch = Launch((sys.executable, "-c", code), str(tmp_path), dict(os.environ))
        tree = ProcessGroups().spawn(launch, output.fileno(), [])
    assert tree.wait(30) == 3
    child = psutil.Process(int((tmp_path / "out").read_text()))
    assert tree.close().cpu > 0
    _, alive = psutil.wait_procs([child], timeout=5)
    assert [process.status() for process in alive] in ([], [psutil.STATUS_ZOMBIE])
