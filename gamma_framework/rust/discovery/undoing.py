"""The edits that each undo a part of a diff, to show whether a test needs that part."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from gamma_framework.api import Edit
from gamma_framework.ground.model.mutant import Confidence
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse
from gamma_framework.rust.discovery.modules import SourceFile
from gamma_framework.rust.discovery.tables import Sampling
from gamma_framework.rust.discovery.walk import Surroundings, Walk, items_on_lines, walk
from gamma_framework.rust.workspace.change import EditedFile, lines_around

# Code that is longer, or changed in more places, is only undone as a whole.
_MOST_LINES, _MOST_HUNKS = 2000, 20
_HOLDERS = {"body": ("function_item",), "value": ("const_item", "static_item")}
_GENERATING = ("attribute_item", "macro_definition", "macro_invocation")
_WITHOUT_EFFECT = frozenset(
    {"allow", "expect", "warn", "deny", "forbid", "doc", "deprecated", "inline", "cold", "must_use"}
    | {"derive", "cfg", "cfg_attr", "non_exhaustive", "rustfmt", "clippy", "macro_export", "path"}
)


def undoings(file: SourceFile, cfg: Cfg, edited: EditedFile) -> Iterator[tuple[Edit, Surroundings]]:
    """An edit replaces a whole body or value, and so can have a guard wherever it falls."""
    hunks, before = list(edited.hunks()), edited.before.decode(errors="replace").encode()
    old_lines, new_lines = ({n for h in hunks for n in lines_around(h[side])} for side in (0, 1))
    old, new = (
        walk(
            root, file.conditions, cfg, items_on_lines(root, file.conditions, cfg, own), Sampling()
        )
        for root, own in ((parse(before), old_lines), (file.root, new_lines))
    )
    earlier: dict[str, list[str]] = {}
    for node, scope in _bodies(old):
        earlier.setdefault(scope.item_path, []).append(node.text)
    for node, scope in _bodies(new):
        if texts := earlier.get(scope.item_path):
            for text in _versions(texts.pop(0), node.text):
                yield Edit(node, node.span, text, Confidence.UNCHECKED), scope
    taken = [*new.inactive, *(span for span, _ in new.passed_over)]
    taken += [node.span for node, _ in _bodies(new)]
    lines, old_text = Lines(file.root.source), before.decode().split("\n")
    for old_side, new_side in hunks:
        span = Span(lines.start(new_side.start), lines.start(new_side.stop))
        text = "".join(f"{old_text[number - 1]}\n" for number in old_side)
        is_free = not any(own.start < span.end and span.start < own.end for own in taken)
        if is_free and _generates_code(file.root, span, text):
            yield Edit(file.root, span, text, Confidence.UNCHECKED), Surroundings(file.conditions)


def _bodies(found: Walk) -> Iterator[tuple[Node, Surroundings]]:
    """Of the outermost functions and constants."""
    end = 0
    for node, scope in found.nodes:
        if (
            node.start >= end
            and node.parent
            and node.parent.type in _HOLDERS.get(node.role or "", ())
        ):
            end = node.end
            yield node, scope


def _versions(old: str, new: str) -> list[str]:
    """The old code, and the new with each hunk undone. A hunk may not compile by itself."""
    before, now = old.split("\n"), new.split("\n")
    versions = [old]
    if len(before) + len(now) <= 2 * _MOST_LINES:
        matcher = SequenceMatcher(None, [*map(str.strip, before)], [*map(str.strip, now)], False)
        hunks = [code for code in matcher.get_opcodes() if code[0] != "equal"]
        for _, old_start, old_end, start, end in hunks if len(hunks) <= _MOST_HUNKS else ():
            versions.append("\n".join((*now[:start], *before[old_start:old_end], *now[end:])))
    distinct = {_code(text): text for text in reversed(versions)}
    distinct.pop(_code(new), None)
    return [t for t in distinct.values() if not parse(f"fn f() {{{t}}}".encode()).raw.has_error]


def _code(text: str) -> Sequence[str]:
    """With no comma before a closing bracket, which a formatter adds or drops."""
    words = tokens(text)
    pairs = zip(words, (*words[1:], ""), strict=False)
    return tuple(word for word, after in pairs if word != "," or after not in (")", "]", "}"))


def _generates_code(root: Node, span: Span, old: str) -> bool:
    """Whether a hunk between items changes an attribute or a macro. Others seldom compile."""
    new = root.source[span.start : span.end].decode()
    if _code(new) == _code(old):
        return False
    undone = root.source[: span.start] + old.encode() + root.source[span.end :]
    if parse(undone).raw.has_error:
        return False
    node = root.innermost(span)
    if around := [above for above in (node, *node.ancestors()) if above.type in _GENERATING]:
        return around[-1].type != "attribute_item" or _has_effect(around[-1])
    parts = [part for text in (old, new) for part in parse(text.encode()).children]
    return all(part.type == "attribute_item" for part in parts) and any(map(_has_effect, parts))


def _has_effect(attribute: Node) -> bool:
    return _WITHOUT_EFFECT.isdisjoint(tokens(attribute.text)[2:3])
