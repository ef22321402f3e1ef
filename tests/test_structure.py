"""The rules of the project's structure that import-linter does not check."""

import ast
from collections import Counter
from pathlib import Path

import pytest

import gamma_framework

KERNEL = Path(gamma_framework.__file__).parent
READ_STORED_VERDICTS = {
    "rust/instrument/compile_errors.py",
    "rust/plan/migration.py",
    "rust/reuse/stored.py",
    "judging/ledger_file.py",
}


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def makes_a_verdict(path):
    calls = (node.func for node in nodes(path) if isinstance(node, ast.Call))
    return any(isinstance(called, ast.Name) and called.id == "Verdict" for called in calls)


def test_one_module_makes_the_verdicts_of_tests():
    files = (
        path for group in ("front", "rust", "judging") for path in (KERNEL / group).rglob("*.py")
    )
    makers = {path.relative_to(KERNEL).as_posix() for path in filter(makes_a_verdict, files)}
    assert makers == {"judging/verdicts.py", *READ_STORED_VERDICTS}


@pytest.mark.parametrize(
    "name", ["judge", "search", "trial_source", "verdicts", "ledger", "histories"]
)
def test_the_judge_reads_no_clock_file_or_pattern(name):
    packages = {
        module.partition(".")[0] for module in imported_modules(KERNEL / f"judging/{name}.py")
    }
    assert packages <= {"gamma_framework", "attrs", "collections", "enum", "typing"}


def test_no_two_classes_have_one_name():
    files = [*KERNEL.rglob("*.py"), *KERNEL.parent.glob("plugins/*/gamma_*/*.py")]
    classes = (node for path in files for node in nodes(path) if isinstance(node, ast.ClassDef))
    assert [name for name, count in Counter(c.name for c in classes).items() if count > 1] == []


def imported_modules(path):
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_the_plugins_tests_import_only_the_public_packages():
    private = [
        (path.name, name)
        for path in KERNEL.parent.glob("plugins/*/tests/*.py")
        for name in imported_modules(path)
        if name.startswith("gamma_framework.") and name.split(".")[1] not in ("api", "testing")
    ]
    assert private == []
