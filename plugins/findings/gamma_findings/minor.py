"""Finds the undetected mutants in code that is seldom worth a test."""

import re
from collections.abc import Iterable

from attrs import frozen

from gamma_findings.code import Item, Placed, callee, up_to_item, uses_of
from gamma_framework.api import Finding, Node, finding_id


@frozen
class Topic:
    cause: str
    advice: str


LOGGING = Topic("logging", "These changes alter only logs, traces or metrics.")
CAPACITY = Topic("capacity-hint", "These changes alter only how much memory is set aside or freed.")
WORDING = Topic("message-wording", "These changes alter only a message or `Debug` output.")
FORMATTING = Topic("formatting-error", "These `?` pass on only a failure to format or write.")
IMPOSSIBLE = Topic("impossible-case", "These changes alter only a case that no input brings about.")

_LEVELS = ("trace", "debug", "info", "warn", "error")
_LOG_MACROS = frozenset(
    f"{name}!"
    for name in (
        *_LEVELS,
        *(f"{level}_span" for level in _LEVELS),
        *("log", "event", "span", "dbg", "log_enabled", "enabled"),
        *("counter", "gauge", "histogram"),
    )
)
_LOG_NAME = re.compile(
    r"(?<!\w)(?:(?:log|tracing)::|_?(?:logger|tracer|metrics|telemetry)(?:\(\))?\s*(?:\.|::))"
)
_LOG_FUNCTION = re.compile(r"(log|trace)_(?!\d)\w+|\w+_metrics?")
_LOG_MODULES = frozenset({"logging", "logger", "tracing", "metrics", "telemetry"})
_HINTS = frozenset(
    {"with_capacity", "with_capacity_and_hasher", "reserve", "reserve_exact", "try_reserve"}
    | {"shrink_to", "shrink_to_fit", "from_size_align", "from_size_align_unchecked"}
)
_TAKE_A_MESSAGE = frozenset(
    {"expect", "expect_err", "context", "with_context", "custom", "panic!", "anyhow!", "bail!"}
    | {"eprintln!", "eprint!", "eyre!", "format_err!", "ensure!", "unimplemented!", "todo!"}
)
_IMPLEMENTS_ERROR = re.compile(rb"\bimpl\b[^{;]{0,100}?\b(?:Std)?Error for (\w+)")
_DEBUG = re.compile(r"<.* as (\w+::)*Debug>::fmt")
_FORMATS = frozenset(
    {"write!", "writeln!", "write_str", "write_char", "write_fmt", "fmt", "write_all", "flush"}
)
_NEVER = frozenset({"unreachable!", "unreachable_unchecked", "debug_assert!", "handle_alloc_error"})
_FIXED = re.compile(r"\W*(cfg!\(.*\)|([\w:]*size_of::<[\w:]+>\(\)|usize::BITS) [<>=!]+ \d+)")
_TEXT = ("string_literal", "raw_string_literal")


def take_minor(items: Iterable[Item], sources: Iterable[bytes]) -> list[Finding]:
    """Marks the mutants, and gives one finding for each topic in each file."""
    groups: dict[tuple[str, Topic], list[str]] = {}
    errors = {name.decode() for source in sources for name in _IMPLEMENTS_ERROR.findall(source)}
    for item in items:
        is_error = item.owner in errors or item.owner.endswith("Error")
        for each in item.undetected:
            if (each.survived or each.is_uncovered) and (topic := _topic(item, each, is_error)):
                groups.setdefault((item.file, topic), []).append(each.mutant.id)
                each.is_minor = True
    return [
        Finding(
            finding_id(file, topic.cause),
            tuple(names),
            topic.cause,
            f"{topic.advice} That is seldom worth a test.",
            minor=True,
            weight=len(names) / 10,
        )
        for (file, topic), names in groups.items()
    ]


def _topic(item: Item, each: Placed, is_error: bool) -> Topic | None:
    """`is_error` is whether the item belongs to a type of error."""
    node, folders = each.node, item.file.removesuffix(".rs").split("/")
    if "src" in folders and not _LOG_MODULES.isdisjoint(folders[folders.index("src") :]):
        return LOGGING
    if _DEBUG.search(item.path):
        return WORDING
    if item.name == "size_hint" or (
        item.path.endswith("Drop>::drop") and "dealloc" in item.node.text
    ):
        return CAPACITY
    if each.family == "try" and _is_formatting(item, node):
        return FORMATTING
    gives_message = item.name == "expecting" or (is_error and item.name in ("fmt", "description"))
    if node.type in _TEXT and (is_error or gives_message or _is_message(node)):
        return WORDING
    if each.family == "fn_value" and gives_message:
        return WORDING
    return _purpose(node, follow=True)


def _is_formatting(item: Item, node: Node) -> bool:
    returned = item.node.get("return_type")
    if returned and returned.text.endswith("fmt::Result"):
        return True
    return node.type == "try_expression" and callee(node.children[0]) in _FORMATS


def _is_message(text: Node) -> bool:
    calls = (part for part in up_to_item(text) if callee(part))
    return any(
        callee(call) in _TAKE_A_MESSAGE
        for call in calls
        if call.children[-1].span.covers(text.span)
    )


def _purpose(node: Node, follow: bool) -> Topic | None:
    """The topic that some code around `node` serves, and nothing else."""
    for part in up_to_item(node):
        is_receiver = part.type == "call_expression" and part["function"].span.covers(node.span)
        if not is_receiver and (topic := _only_for(part)):
            return topic
        if part.type == "let_declaration" and follow:
            topics = {_purpose(use, follow=False) for use in uses_of(part)}
            if len(topics) == 1 and (topic := topics.pop()):
                return topic
    return None


def _only_for(node: Node) -> Topic | None:
    """What a call is for, or all the statements of a block or of an `if`."""
    if name := callee(node):
        called = node["function"].text if node.type == "call_expression" else ""
        if name in _LOG_MACROS or _LOG_FUNCTION.fullmatch(name) or _LOG_NAME.search(called[-200:]):
            return LOGGING
        return CAPACITY if name in _HINTS else IMPOSSIBLE if name in _NEVER else None
    if node.type in ("expression_statement", "else_clause", "block", "unsafe_block"):
        parts = node.named
    elif node.type == "if_expression":
        if not node.get("alternative") and _FIXED.fullmatch(node["condition"].text):
            return IMPOSSIBLE
        parts = [part for part in node.named if part.role != "condition"]
    else:
        return None
    topic = _only_for(parts[0]) if parts else None
    return topic if topic and all(_only_for(part) is topic for part in parts[1:]) else None
