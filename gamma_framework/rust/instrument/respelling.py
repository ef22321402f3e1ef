"""Spells an edit that compiles under its guard, and not alone, so that plain Cargo builds it.

The original arm can tell rustc a type that the edit no longer does, and a guard can hide from
rustc that some arithmetic is sure to panic.
"""

import codecs

from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.syntax.macro_code import innermost_code
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.instrument.functions import body_of
from gamma_framework.rust.instrument.holders import holder_of
from gamma_framework.rust.instrument.hosts import Shape, host_of, shape_of
from gamma_framework.rust.instrument.positions import edited

PANIC_LINTS = ("arithmetic_overflow", "unconditional_panic")


def beside_original(mutant: Mutant, source: bytes) -> bytes:
    """The edited file, with the original code kept in a branch that never runs."""
    node = innermost_code(parse(source), mutant.span)
    holder = holder_of(node, mutant.kind is MutantKind.CONSTANT)
    host = host_of(node, body_of(holder))
    code = f"if false {{ {one_line(host.text)} }} else {{ {edited(mutant, host.span, source)} }}"
    code = {Shape.OPERAND: f"({code})", Shape.BLOCK: f"{{ {code} }}"}.get(shape_of(host), code)
    return source[: host.start] + code.encode() + source[host.end :]


def allowing_panics(source: bytes) -> bytes:
    """No line moves."""
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    return mark + f"#![allow({', '.join(PANIC_LINTS)})] ".encode() + source[len(mark) :]
