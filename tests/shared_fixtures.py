"""Fixtures for the tests of the kernel and of the plugins. pyproject.toml loads them with `-p`."""

import signal

import pytest

# A shell ignores Ctrl-C in a background job, and every program that a test starts would too.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest.register_assert_rewrite("crates")

from crates import Crate  # noqa: E402
from host import need  # noqa: E402

from gamma_framework.ground.registry.plugins import Registry  # noqa: E402
from gamma_framework.judging.process.containment import choose_containment  # noqa: E402


@pytest.fixture
def crate(tmp_path):
    return lambda files, **options: Crate(tmp_path, files, **options)


@pytest.fixture(scope="module")
def shared_crate(tmp_path_factory):
    return lambda files, **options: Crate(tmp_path_factory.mktemp("crate"), files, **options)


@pytest.fixture(scope="session")
def seccomp():
    need("seccomp", "seccomp" in choose_containment(Registry({}), None)[2].files)
