from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

from gamma_doctest.collection import collect
from gamma_framework.api import Completed


@pytest.mark.parametrize(
    "file",
    [r"inner\src\lib.rs", "inner/src/../../README.md", r"C:\copy\inner\a.md", r"C:\out\2\a.rs"],
)
def test_a_doctest_that_does_not_compile_is_its_packages_wherever_its_file_is(file):
    name = f"{file} - f (line 3)"
    output = f"test {name} ... FAILED\r\n\r\n---- {name} stdout ----\r\nerror: no such item\r\n"
    build = SimpleNamespace(
        libraries={"outer": "src/lib.rs", "inner": "inner/src/lib.rs"},
        root=PureWindowsPath(r"C:\copy"),
        binaries=[
            SimpleNamespace(package=package, launch=SimpleNamespace(env={"OUT_DIR": folder}))
            for package, folder in (("outer", r"C:\out\1"), ("inner", r"C:\out\2"))
        ],
        file_of=str,
        test_args=(),
        cargo_args=(),
        recorder=lambda status: SimpleNamespace(as_runner=(), launches=dict),
        cargo=lambda *_: SimpleNamespace(with_env=dict),
        run=lambda _: Completed(101, output, ""),
        count_ignored=lambda _: None,
    )
    (doctest,) = collect(build)
    assert (doctest.package, doctest.failure) == ("inner", "error: no such item")
