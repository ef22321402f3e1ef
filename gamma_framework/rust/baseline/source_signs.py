"""What the text of some Rust source suggests that its tests do."""

import re
from collections.abc import Iterable

_COMMENT = re.compile(rb"^[ \t]*//.*", re.MULTILINE)
_USES_IO = re.compile(
    rb"\b(fs|net|File|Command)::|Listener\b|Socket\b|\bserial(_test)?\b|\bMutex<\(\)>"
)
_RUNS_CARGO = re.compile(
    rb'\b(trybuild|compiletest(_rs)?|ui_test|escargot|macrotest)::|"CARGO"|new\("cargo"\)'
)
_SHRINKS = re.compile(rb"\b(proptest|quickcheck|bolero|arbtest|test_strategy)\b")
_CHANGES_PROCESS = re.compile(
    rb"\bstatic\s+mut\b|\b(set_var|remove_var|set_current_dir|set_hook|set_logger"
    rb"|set_boxed_logger|set_max_level|set_global_default)\b"
)
_STATIC_TYPE = re.compile(rb"(?<!')\bstatic\s+(?:ref\s+)?\w+\s*:([^=]{1,300})=")
# Only a `thread_local!` can have such a type, and every test has a thread of its own.
_PER_THREAD = re.compile(rb"\s*(\w+::)*(Ref)?Cell<")
_NAMED_TYPE = re.compile(rb"\b[A-Z][a-z]")
_CHANGEABLE = re.compile(rb"\b(Atomic\w+|\w*Mutex|RwLock|Once\w*|UnsafeCell|ArcSwap\w*|DashMap)\b")


def without_comments(sources: Iterable[bytes]) -> bytes:
    return _COMMENT.sub(b"", b"\n".join(sources))


def uses_io(code: bytes) -> bool:
    """Whether it uses files, ports or programs."""
    return bool(_USES_IO.search(code))


def runs_cargo(code: bytes) -> bool:
    return bool(_RUNS_CARGO.search(code))


def shrinks(code: bytes) -> bool:
    """Whether it has property tests."""
    return bool(_SHRINKS.search(code))


def has_state(code: bytes) -> bool:
    """Whether one test can leave something in the process for the next."""
    shared = (kind for kind in _STATIC_TYPE.findall(code) if not _PER_THREAD.match(kind))
    # A type of the crate's own may hold the lock or the atomic.
    has_static = any(map(_NAMED_TYPE.search, shared)) and _CHANGEABLE.search(code)
    return bool(has_static or _CHANGES_PROCESS.search(code))
