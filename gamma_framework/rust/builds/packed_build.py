"""What a worker on another host needs of a build, and how it is laid out there."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import blake3
from attrs import frozen

from gamma_framework.ground.host import links
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.process.containment import choose_containment
from gamma_framework.rust.builds.worker import WorkerRunner
from gamma_framework.rust.workspace.snapshot import TreeSnapshot


@frozen
class PackedBuild:
    """Paths are relative to `home`, the campaign's cache, for which a worker's folder stands."""

    home: str
    budgets: Budgets
    watched: tuple[str, ...]
    folders: tuple[str, ...]
    links: Mapping[str, str]
    data: Mapping[str, tuple[str, int]]
    """The digest and the mode of each file that a test may change."""
    programs: Mapping[str, str]
    sources: Mapping[str, str]
    allows_unprotected: bool = False

    @classmethod
    def of(
        cls, home: Path, tree: TreeSnapshot, programs: Iterable[str], budgets: Budgets
    ) -> "PackedBuild":
        sources: dict[str, str] = {}

        def name(path: str | Path) -> str:
            return Path(path).relative_to(home).as_posix()

        def digest(path: Path) -> str:
            found = blake3.blake3().update_mmap(path).hexdigest()
            sources[found] = str(path)
            return found

        modes = {path: entry.mode for path, entry in tree.entries.items()}
        return cls(
            str(home),
            budgets,
            tuple(map(name, tree.roots)),
            tuple(name(path) for path, mode in modes.items() if stat.S_ISDIR(mode)),
            {name(p): str(links.read(tree.saved(p))) for p in modes if stat.S_ISLNK(modes[p])},
            {
                name(path): (digest(tree.saved(path)), stat.S_IMODE(mode))
                for path, mode in modes.items()
                if stat.S_ISREG(mode) and os.access(path, os.R_OK)
            },
            {name(path): digest(Path(path)) for path in programs},
            sources,
        )

    @property
    def digests(self) -> Collection[str]:
        return self.sources.keys()

    def source(self, digest: str) -> Path:
        return Path(self.sources[digest])

    def unpack(self, store: Path, folder: Path) -> WorkerRunner:
        _, containment, support = choose_containment(Registry({}), None)
        if support.memory == "none" and self.budgets.enforces_memory:
            raise CampaignError("it cannot hold a memory ceiling")
        home = folder / "home"
        for name in self.folders:
            (home / name).mkdir(parents=True, exist_ok=True)
        for name, (digest, mode) in self.data.items():
            shutil.copyfile(store / digest, home / name)
            (home / name).chmod(mode)
        for name, target in self.links.items():
            (home / name).symlink_to(target.replace(self.home, str(home)))
        for name, digest in self.programs.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (store / digest).chmod(0o755)
            os.link(store / digest, home / name)
        tree = TreeSnapshot.start([home / name for name in self.watched], folder / "backup")
        move = self.home, str(home)
        return WorkerRunner(
            support, containment, folder, move, tree, self.budgets, self.allows_unprotected
        )
