"""Whether another crate can call a function, as far as the text of its own crate shows."""

import functools
import re
from collections.abc import Mapping

_EXPORT = re.compile(rb"\bpub\s+use\b[^;]*")
_PUBLIC_MODULE = re.compile(rb"\bpub\s+mod\s+(\w+)")
_TYPE = re.compile(rb"\bpub\s+(?:struct|enum|union|trait)\s+(\w+)")


class PublicNames:
    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self._sources = sources

    @functools.cached_property
    def _named(self) -> tuple[set[str], set[str]]:
        """The public modules, and each name in a `pub use`."""
        texts = self._sources.values()
        exports = b" ".join(found for text in texts for found in _EXPORT.findall(text)).decode()
        modules = {name.decode() for text in texts for name in _PUBLIC_MODULE.findall(text)}
        return modules | {*re.findall(r"(\w+)::\*", exports)}, {
            *re.findall(r"\w+\b(?!::)", exports)
        }

    def _is_open(self, file: str) -> bool:
        *folders, name = file.removesuffix(".rs").removesuffix("/mod").split("/")
        inside = folders[len(folders) - folders[::-1].index("src") :] if "src" in folders else []
        return name == "lib" or self._named[0].issuperset((*inside, name))

    @functools.cached_property
    def _types(self) -> set[str]:
        files = (text for file, text in self._sources.items() if self._is_open(file))
        return {name.decode() for text in files for name in _TYPE.findall(text)}

    def can_be_named(self, file: str, owner: str, name: str) -> bool:
        """For a `pub` function, or one of a trait."""
        return self._is_open(file) or (owner or name) in self._named[1] or owner in self._types
