"""Finds the statics of a test executable that a test could leave changed for a later one.

`gamma_rt/runtime/src/state.rs` compares them. The symbol table is read here and not by `nm`,
which a host may lack.
"""

import itertools
import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_IDENTIFYING_BYTES = 1024
_ELF = b"\x7fELF\x02\x01"
_MACH_O = b"\xcf\xfa\xed\xfe"

# The first crate in a symbol is the one that defines it, in both manglings.
_CRATE = rb"(?:_ZN|_R(?:N[a-zA-Z]|[MX](?:s[0-9a-zA-Z]*_)?)*C(?:s[0-9a-zA-Z]*_)?)"
_OF_RUNTIME = re.compile(_CRATE + rb"8gamma_rt")
# Of the crates that come with Rust, only these have statics that change. A name alone does not
# tell them from the user's, since `tests/std.rs` is a crate named `std` too.
_OF_TOOLCHAIN = re.compile(
    _CRATE + rb"(?:3std(?:5alloc|9backtrace|12backtrace_rs|2io|2os|5panic|9panicking|2rt|4sync"
    rb"|3sys|10sys_common|6thread)|10std_detect6detect|6memchr4arch.*2FN)"
)
_OF_LINKER = re.compile(rb"completed\.\d+$|DW\.ref\.|_+rust_|_+dyld_|__dso_handle$|__prof|.*@")
_OF_CONSTANT = b"__GAMMA_"
_READ_ONLY = (b".data.rel.ro", b".init_array", b".fini_array", b".got")


class _Symbol(NamedTuple):
    name: bytes
    offset: int
    """From the executable's header, once it is loaded."""
    size: int


def statics_of(executable: str) -> tuple[tuple[int, int], ...] | None:
    """The offset and size of each static, after one pair that identifies the executable.

    It is empty if the guard runtime is not in the executable, and `None` if the symbols are not.
    """
    try:
        with (
            Path(executable).open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
        ):
            identity = _digest(image[:_IDENTIFYING_BYTES]) | 1
            if image[: len(_ELF)] == _ELF:
                symbols = list(_writable_in_elf(image))
            elif image[: len(_MACH_O)] == _MACH_O:
                symbols = list(_writable_in_mach_o(image))
            else:
                return None
            if not any(_OF_RUNTIME.match(symbol.name) for symbol in symbols):
                # The runtime's symbols may have been stripped, but not the name of its variable.
                return () if symbols and image.find(b"GAMMA_SLOT") < 0 else None
    except (OSError, ValueError, LookupError, struct.error):
        return None
    ranges = {(symbol.offset, symbol.size) for symbol in symbols if _is_of_program(symbol.name)}
    return ((identity, 0), *sorted(ranges))


def _is_of_program(name: bytes) -> bool:
    others = (_OF_RUNTIME, _OF_TOOLCHAIN, _OF_LINKER)
    return _OF_CONSTANT not in name and not any(other.match(name) for other in others)


def _digest(data: bytes) -> int:
    state = 1
    for (word,) in struct.iter_unpack("<Q", data):
        product = (state ^ word) * 0x9E37_79B9_7F4A_7C15 % 2**64
        state = product ^ product >> 32
    return state


def _text(image: mmap.mmap, start: int) -> bytes:
    return image[start : image.find(b"\0", start)]


def _table(image: mmap.mmap, layout: str, start: int, count: int) -> Iterator[tuple[int, ...]]:
    return struct.iter_unpack(layout, image[start : start + count * struct.calcsize(layout)])


def _writable_in_elf(image: mmap.mmap) -> Iterator[_Symbol]:
    load, interpreter, symbol_table = 1, 3, 2
    writable, thread_local = 0x3, 0x400
    segments_at, sections_at, segment_count, section_count, names_index = struct.unpack_from(
        "<32xQQ8xH2xHH", image
    )
    segments = list(_table(image, "<I4xQQ32x", segments_at, segment_count))
    header = min(address - offset for kind, offset, address in segments if kind == load)
    is_dynamic = any(kind == interpreter for kind, _, _ in segments)
    sections = list(_table(image, "<IIQ8xQQI20x", sections_at, section_count))
    starts = [start for _, _, _, start, _, _ in sections]
    chosen = {
        index
        for index, (name, _, flags, *_) in enumerate(sections)
        if flags & (writable | thread_local) == writable
        and not _text(image, starts[names_index] + name).startswith(_READ_ONLY)
    }
    for _, kind, _, start, length, strings in sections:
        if kind != symbol_table:
            continue
        for name_at, section, address, size in _table(image, "<I2xHQQ", start, length // 24):
            if section in chosen and size:
                name = _text(image, starts[strings] + name_at)
                # A static executable has the C library in it, whose names look like any C code's.
                if is_dynamic or name.startswith((b"_ZN", b"_R")):
                    yield _Symbol(name, address - header, size)


def _writable_in_mach_o(image: mmap.mmap) -> Iterator[_Symbol]:
    segment, symbol_table, debugging = 0x19, 0x2, 0xE0
    header = symbols_at = symbol_count = strings_at = 0
    ends: list[int | None] = []
    at = 32
    for _ in range(struct.unpack_from("<16xI", image)[0]):
        kind, length = struct.unpack_from("<II", image, at)
        if kind == symbol_table:
            symbols_at, symbol_count, strings_at = struct.unpack_from("<8xIII", image, at)
        elif kind == segment:
            if _text(image, at + 8) == b"__TEXT":
                header = struct.unpack_from("<24xQ", image, at)[0]
            for section in range(at + 72, at + length, 80):
                address, size = struct.unpack_from("<32xQQ", image, section)
                is_data = _text(image, section) in (b"__data", b"__bss", b"__common")
                ends.append(address + size if is_data else None)
        at += length
    found = sorted(
        (address, end, _text(image, strings_at + name_at).removeprefix(b"_"))
        for name_at, kind, section, address in _table(image, "<IBB2xQ", symbols_at, symbol_count)
        if section and not kind & debugging and (end := ends[section - 1])
    )
    # A symbol has no size here, so it reaches to the next one.
    following = dict(itertools.pairwise(sorted({address for address, _, _ in found})))
    for address, end, name in found:
        if (size := min(following.get(address, end), end) - address) > 0:
            yield _Symbol(name, address - header, size)
