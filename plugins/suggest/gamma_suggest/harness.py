"""Writes and compiles the program that can carry out every operation."""

import os
from collections.abc import Sequence
from pathlib import Path

from gamma_framework.api import CampaignError, GuardedBuild
from gamma_suggest.operations import PLACEHOLDER, Access, Operation, Role
from gamma_suggest.rust_types import PATH

SOURCE = "search.rs"

_START = """\
#[global_allocator] static ALLOCATOR: gamma_search::Allocator = gamma_search::Allocator;
fn main() { gamma_search::main(OPERATIONS) }
"""
_MOST_ROUNDS = 8


def _function(number: int, operation: Operation) -> str:
    """On one line, which a compile error names."""
    lines = [f"use {trait} as _;" for trait in operation.traits]
    for place, (kind, access) in enumerate(operation.parameters):
        how = "take" if access is Access.OWNED else "borrow"
        lines.append(f"let x{place}: {access.value}{kind} = arguments.{how}::<{kind}>({place})?;")
    code = PLACEHOLDER.sub(
        lambda found: f"x{found[2]}" if found[1] == "@" else f"(*x{found[2]})",
        operation.code or operation.form,
    )
    kind, access = operation.result
    if operation.role is Role.CHECK:
        lines.append("gamma_search::shown(x0)")
    elif access is Access.OWNED:
        lines.append(f"let mut value: {kind} = {code}; gamma_search::owned(value)")
    else:
        lines.append(f"let value: &{kind} = {code}; gamma_search::shared(value)")
    head = f"fn f{number}(arguments: &mut gamma_search::Arguments) -> Option<gamma_search::Value>"
    body = " ".join(lines).replace("let x", "let mut x")
    return PATH.sub(r"::\1", f"{head} {{ {body} }}\n")


def compile_harness(
    build: GuardedBuild, package: str, operations: Sequence[Operation]
) -> tuple[Path, list[Operation]]:
    """Gives the executable, and those of `operations` that compile, in its order."""
    (folder := build.folder / "programs" / package).mkdir(parents=True)
    source, kept, is_checked = folder / SOURCE, list(operations), False
    for _ in range(_MOST_ROUNDS):
        names = ", ".join(f"f{number}" for number in range(len(kept)))
        table = f"static OPERATIONS: &[gamma_search::Operation] = &[{names}];\n"
        functions = "".join(map(_function, range(len(kept)), kept))
        source.write_text(functions + _START + table, encoding="utf-8")
        errors = build.link(package, source, check=not is_checked)
        if is_checked and not errors:
            return source.with_suffix(".exe" if os.name == "nt" else ""), kept
        lines = {error.line for error in errors if Path(error.file) == source}
        if errors and not any(line <= len(kept) for line in lines):
            break
        kept = [operation for line, operation in enumerate(kept, 1) if line not in lines]
        is_checked = not errors
    raise CampaignError(
        f"a program that calls `{package}` does not compile",
        detail="\n".join(dict.fromkeys(error.text for error in errors[:10])),
    )
