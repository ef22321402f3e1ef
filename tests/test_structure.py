"""The rules of the project's structure that import-linter does not check."""

import ast
from collections import Counter
from pathlib import Path

import gamma_framework

KERNEL = Path(gamma_framework.__file__).parent
STAGES = ("discovery", "instrument", "baseline", "plan", "execute", "trials", "pipeline")
READ_STORED_VERDICTS = {"instrument/compile_errors.py", "plan/checkpoint.py"}


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def makes_a_verdict(path):
    calls = (node.func for node in nodes(path) if isinstance(node, ast.Call))
    return any(isinstance(called, ast.Name) and called.id == "Verdict" for called in calls)


def test_no_stage_but_decide_makes_a_verdict():
    files = (path for stage in STAGES for path in (KERNEL / stage).glob("*.py"))
    makers = {path.relative_to(KERNEL).as_posix() for path in filter(makes_a_verdict, files)}
    assert makers == READ_STORED_VERDICTS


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
