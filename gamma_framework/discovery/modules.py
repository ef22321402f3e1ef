"""The files that rustc compiles into a package's libraries and programs."""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.discovery.conditions import applied, conditions
from gamma_framework.model.project import Package, Target
from gamma_framework.syntax.attributes import Meta, attributes
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.tree import Node, parse

MAX_FILE_BYTES = 32 << 20


@frozen
class SourceFile:
    path: str
    """Relative to the workspace root, with forward slashes."""
    package: str
    edition: str
    root: Node
    conditions: tuple[str, ...]


@frozen
class _Module:
    """Where a module's `mod` declarations look for their files."""

    folder: Path
    path_base: Path
    """What a `#[path]` is relative to. It differs from `folder` at the top of `name.rs`."""
    conditions: tuple[str, ...]


class ModuleFinder:
    """Gives each file once, however many modules, targets or packages reach it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._seen: set[str] = set()
        self.notes: list[str] = []

    def files(self, package: Package, cfg: Cfg) -> list[SourceFile]:
        found: list[SourceFile] = []
        for target in sorted(package.targets, key=lambda target: not target.is_library):
            needs = [Meta("feature", f'"{name}"') for name in target.required_features]
            needs = [need for need in needs if "/" not in str(need)]
            start = conditions([Meta("cfg", arguments=(need,)) for need in needs], cfg)
            if target.is_product and start is not None:
                found += self._crate(package, target, cfg, start)
        return found

    def _crate(
        self, package: Package, target: Target, cfg: Cfg, start: tuple[str, ...]
    ) -> Iterator[SourceFile]:
        waiting = [(target.root, _Module(target.root.parent, target.root.parent, start))]
        while waiting:
            path, module = waiting.pop()
            if (read := self._read(path)) is None:
                continue
            name, root = read
            if (own := conditions(attributes(root), cfg)) is not None:
                module = evolve(module, conditions=module.conditions + own)
                yield SourceFile(name, package.name, target.edition, root, module.conditions)
                waiting += self._declared(root, module, cfg, name)

    def _read(self, path: Path) -> tuple[str, Node] | None:
        real = Path(os.path.realpath(path))
        name = Path(os.path.relpath(real, self._root)).as_posix()
        if name in self._seen:
            return None
        self._seen.add(name)
        try:
            if not real.is_relative_to(self._root):
                raise ValueError("it is outside the workspace")
            if real.stat().st_size > MAX_FILE_BYTES:
                raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
            source = real.read_bytes()
            source.decode()
        except UnicodeDecodeError:
            self.notes.append(f"{name} is not mutated: it is not UTF-8")
        except (OSError, ValueError) as error:
            self.notes.append(f"{name} is not mutated: {getattr(error, 'strerror', error)}")
        else:
            return name, parse(source)
        return None

    def _declared(
        self, root: Node, top: _Module, cfg: Cfg, file: str
    ) -> Iterator[tuple[Path, _Module]]:
        waiting = [(root, top)]
        while waiting:
            body, outer = waiting.pop()
            for item in (child for child in body.children if child.type == "mod_item"):
                metas = attributes(item)
                if (own := conditions(metas, cfg)) is None:
                    continue
                name = item["name"].text.removeprefix("r#")
                inline = item.get("body")
                for given, premises in _paths(metas, cfg):
                    under = outer.conditions + own + premises
                    if inline is not None:
                        folder = outer.path_base / given if given else outer.folder / name
                        waiting.append((inline, _Module(folder, folder, under)))
                    elif located := _locate(outer, name, given, under):
                        yield located
                    elif not premises:
                        self.notes.append(f"{file}: module `{name}` is not mutated: it has no file")


def _paths(metas: list[Meta], cfg: Cfg) -> Iterator[tuple[str | None, tuple[str, ...]]]:
    """Each `#[path]` that may apply, or `None` for the usual place, and when it does."""
    earlier: tuple[str, ...] = ()
    for meta, premises in applied(metas, cfg):
        if meta.path == "path":
            yield meta.string, earlier + tuple(map(str, premises))
            if not premises:
                return
            earlier += (f"not({Meta('all', arguments=premises)})",)
    yield None, earlier


def _locate(
    outer: _Module, name: str, given: str | None, under: tuple[str, ...]
) -> tuple[Path, _Module] | None:
    if given:
        path = outer.path_base / given
        return (path, _Module(path.parent, path.parent, under)) if path.is_file() else None
    for path in (outer.folder / f"{name}.rs", outer.folder / name / "mod.rs"):
        if path.is_file():
            return path, _Module(outer.folder / name, path.parent, under)
    return None
