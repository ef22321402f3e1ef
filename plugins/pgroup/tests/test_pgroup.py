import os
import sys

import psutil
import pytest

from gamma_framework.api import Launch
from gamma_pgroup import ProcessGroups

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")


def test_a_child_that_leaves_its_session_ends_with_its_tree_and_no_other(tmp_path):
    code = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid); exit(3)"
    backend, env = ProcessGroups(), dict(os.environ)
    with (tmp_path / "out").open("wb") as output:
        other = backend.spawn(Launch(("sleep", "60"), ".", env), output.fileno(), [], None)
        launch = Launch((sys.executable, "-c", code), str(tmp_path), env)
        tree = backend.spawn(launch, output.fileno(), [], None)
    assert tree.wait(30) == 3
    assert tree.close().cpu > 0
    assert not psutil.pid_exists(int((tmp_path / "out").read_text()))
    (sleeper,) = other.members()
    other.close()
    assert not psutil.pid_exists(sleeper)
    backend.close()


def test_a_program_that_cannot_start_is_an_error_and_not_an_exit_code():
    backend = ProcessGroups()
    with pytest.raises(FileNotFoundError):
        backend.spawn(Launch(("/absent",), ".", {}), 2, [], None)
    backend.close()
