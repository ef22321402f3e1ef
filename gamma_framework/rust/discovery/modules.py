"""The files that rustc compiles into a package's libraries and programs."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.model.project import Package, Target
from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.syntax.attributes import Meta, attributes
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse
from gamma_framework.rust.discovery.compiled_files import key_of
from gamma_framework.rust.discovery.conditions import applied, conditions, macro_conditions
from gamma_framework.rust.discovery.policy import Directive, Policy, read_directives

MAX_FILE_BYTES = 32 << 20

_GENERATED = re.compile(rb"(?:\xef\xbb\xbf)?(?:.*\n){0,4}[ \t]*(?://|/?\*).*(?<![\w`])@generated\b")
_MAY_DECLARE = frozenset({"mod_item", "macro_invocation", "expression_statement"})
_ITEMS = ("_item", "_declaration", "macro_definition", "macro_invocation")


@frozen(eq=False)
class SourceFile:
    path: str
    """Relative to the workspace root, with forward slashes."""
    package: str
    edition: str
    root: Node
    conditions: tuple[str, ...]
    policy: Policy
    in_proc_macro: bool

    @property
    def is_generated(self) -> bool:
        """Whether a comment near its top says so, as rustfmt and code review tools expect."""
        return bool(_GENERATED.match(self.root.source))


@frozen
class _Module:
    """Where a module's `mod` declarations look for their files."""

    folder: Path
    path_base: Path
    """What a `#[path]` is relative to. It differs from `folder` at the top of `name.rs`."""
    conditions: tuple[str, ...]
    directives: tuple[Directive, ...] = ()


class ModuleFinder:
    """Gives each file once, however many modules, targets or packages reach it."""

    def __init__(
        self,
        root: Path,
        catalogue: Catalogue | None,
        hidden: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """With no `catalogue`, directives are not read. `hidden` is as in `CompiledFiles`."""
        self._hidden = hidden or {}
        self._root = root
        self._catalogue = catalogue
        self._seen: set[str] = set()
        self.notes: list[str] = []

    def files(self, package: Package, cfg: Cfg) -> list[SourceFile]:
        targets = sorted(package.targets, key=lambda target: not target.is_library)
        products = (target for target in targets if target.is_product)
        return [file for target in products for file in self.target_files(package, target, cfg)]

    def target_files(self, package: Package, target: Target, cfg: Cfg) -> Iterator[SourceFile]:
        needs = [Meta("feature", f'"{n}"') for n in target.required_features if "/" not in n]
        if (start := conditions([Meta("cfg", arguments=(need,)) for need in needs], cfg)) is None:
            return
        top = _Module(target.root.parent, target.root.parent, start)
        hidden = [self._root / name for name in self._hidden.get(key_of(package, target), ())]
        waiting = [(path, top) for path in (*filter(Path.is_file, hidden), target.root)]
        while waiting:
            path, module = waiting.pop()
            if (read := self._read(path)) is None:
                continue
            name, root = read
            if (own := conditions(attributes(root), cfg)) is not None:
                module = evolve(module, conditions=module.conditions + own)
                catalogue = self._catalogue
                directives = read_directives(name, root, cfg, catalogue) if catalogue else []
                policy = Policy(directives, module.directives)
                file = SourceFile(
                    name,
                    package.name,
                    target.edition,
                    root,
                    module.conditions,
                    policy,
                    target.kind == "proc-macro",
                )
                yield file
                # The compiler has listed the modules of a hidden file too.
                if path not in hidden:
                    waiting += self._declared(file, module, cfg)
                elif not any(child.type.endswith(_ITEMS) for child in root.children):
                    self.notes.append(f"{name} is not mutated: it holds no function or constant")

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

    def _declared(self, file: SourceFile, top: _Module, cfg: Cfg) -> Iterator[tuple[Path, _Module]]:
        waiting = [(file.root, top)]
        while waiting:
            body, outer = waiting.pop()
            for item in (child for child in body.children if child.type in _MAY_DECLARE):
                metas = attributes(item)
                if (own := conditions(metas, cfg)) is None:
                    continue
                directives = tuple(file.policy.around(item.span))
                module = evolve(outer, conditions=outer.conditions + own, directives=directives)
                if item.type != "mod_item":
                    call = item if item.type == "macro_invocation" else item.children[0]
                    waiting += _inside_macro(call, module, cfg)
                    yield from _included(call, (self._root / file.path).parent, module)
                    continue
                name = item["name"].text.removeprefix("r#")
                for given, premises in _paths(metas, cfg):
                    under = evolve(module, conditions=module.conditions + premises)
                    if inline := item.get("body"):
                        folder = outer.path_base / given if given else outer.folder / name
                        waiting.append((inline, evolve(under, folder=folder, path_base=folder)))
                    elif located := _locate(under, name, given):
                        yield located
                    elif not premises:
                        self.notes.append(f"{file.path}: module `{name}` has no file to mutate")


def _inside_macro(call: Node, module: _Module, cfg: Cfg) -> Iterator[tuple[Node, _Module]]:
    for items in (child for child in call.children if child.type == "macro_items"):
        if (own := macro_conditions(items, cfg)) is not None:
            yield items, evolve(module, conditions=module.conditions + own)


def _included(call: Node, folder: Path, module: _Module) -> Iterator[tuple[Path, _Module]]:
    if call.source.startswith(b"include!", call.start):
        match tokens(call.text):
            case (_, _, _, name, _) if name.startswith('"'):
                path = folder / name[1:-1]
                yield path, evolve(module, folder=path.parent, path_base=path.parent)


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


def _locate(outer: _Module, name: str, given: str | None) -> tuple[Path, _Module] | None:
    usual = outer.folder / name
    paths = (
        [outer.path_base / given] if given else [usual.with_name(f"{name}.rs"), usual / "mod.rs"]
    )
    for path in paths:
        if path.is_file():
            return path, evolve(
                outer, folder=path.parent if given else usual, path_base=path.parent
            )
    return None
