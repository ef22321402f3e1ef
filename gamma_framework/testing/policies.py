"""Real changes to files, under a containment backend that claims `Support.files`."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from gamma_framework.api import WritePolicy, Writes
from gamma_framework.testing.rules import require

_FILES = ("a", "b", "c", "d", "folder/e")
_REPORTING = "report each path once, with links resolved, and nothing that is in `trees`"


@frozen
class _Site:
    """A folder that may change, and one that holds the user's files."""

    scratch: Path
    user: Path

    def policy(self, *, enforced: bool = True, **groups: Sequence[str]) -> WritePolicy:
        paths: dict[str, Any] = {field: self.paths(*names) for field, names in groups.items()}
        return WritePolicy((str(self.scratch),), enforced, **paths)

    def paths(self, *names: str) -> tuple[str, ...]:
        return tuple(str(self.user / name) for name in names)

    def state(self) -> dict[Path, object]:
        return {
            path: (path.stat().st_mode, path.stat().st_mtime_ns, path.is_dir() or path.read_bytes())
            for path in (self.user, *self.user.rglob("*"))
        }


@frozen
class PolicyChecks:
    _run: Callable[[WritePolicy | None, Sequence[str]], tuple[list[str], Writes]]
    """Runs Python statements. Gives `ok` or an errno's name for each, and what `close` reports."""
    _folder: Path

    def check(self) -> None:
        self._refusals()
        self._observation()
        self._known()
        self._harmless()
        self._private()
        self._no_policy()

    def _site(self) -> _Site:
        top = Path(tempfile.mkdtemp(dir=self._folder))
        site = _Site(top / "scratch", top / "user")
        site.scratch.mkdir()
        (site.user / "folder").mkdir(parents=True)
        for name in _FILES:
            (site.user / name).write_text("original")
        return site

    def _attempt(
        self, site: _Site, policy: WritePolicy | None, *steps: str
    ) -> tuple[list[str], Writes]:
        """The steps start in the user's folder."""
        results, writes = self._run(policy, [f"os.chdir({str(site.user)!a})", *steps])
        return results[1:], writes

    def _refusals(self) -> None:
        site = self._site()
        before = site.state()
        _, writes = self._attempt(
            site,
            site.policy(),
            "write('../scratch/own')",
            "write('new')",
            "os.remove('a')",
            "os.chmod('b', 0o400)",
            "os.rename('c', '../scratch/c')",
            "os.symlink('../user/d', '../scratch/link'); write('../scratch/link')",
            "in_child('folder/e')",
        )
        require(
            site.state() == before,
            "it claims `files`, and a tree changes files outside its policy",
            "refuse that, or leave `Support.files` empty",
        )
        require((site.scratch / "own").exists(), "a write in `trees` is lost", "allow it")
        wanted = Writes(refused=site.paths("new", "a", "b", "c", "d", "folder/e"))
        _expect("changes outside the policy", writes, wanted)

    def _observation(self) -> None:
        site = self._site()
        results, writes = self._attempt(
            site,
            site.policy(enforced=False),
            "write('../scratch/own')",
            "os.mkdir('new'); write('new/file'); write('new/file'); os.remove('new/file')",
            "write('a')",
            "os.remove('b'); write('b')",
        )
        _expect_success("a policy that is not `enforced`", results, 4)
        wanted = Writes(created=site.paths("new", "new/file"), changed=site.paths("a", "b"))
        _expect("a policy that is not `enforced`", writes, wanted)

    def _known(self) -> None:
        site = self._site()
        results, writes = self._attempt(
            site,
            site.policy(known_trees=["tree"], known_paths=["a"], known_folders=["folder"]),
            "os.mkdir('tree'); write('tree/file')",
            "write('a')",
            "write('folder/new'); os.remove('folder/new')",
            "os.remove('folder/e')",
        )
        _expect_success("the known paths", results[:3], 3)
        created = site.paths("tree", "tree/file", "folder/new")
        _expect("the known paths", writes, Writes(created, site.paths("a"), site.paths("folder/e")))

    def _harmless(self) -> None:
        site = self._site()
        steps = ("os.mkdir('folder')", "os.remove('absent')", "write(os.devnull)", "open('a')")
        results, writes = self._attempt(site, site.policy(), *steps)
        require(
            results == ["EEXIST", "ENOENT", "ok", "ok"],
            f"calls that change nothing give {results}: {', '.join(steps)}",
            "give what they would with no policy",
        )
        _expect("calls that change nothing", writes, Writes())

    def _private(self) -> None:
        site = self._site()
        before = site.state()
        results, writes = self._attempt(site, site.policy(private=["a"]), "os.remove('a')")
        remedy = "change a copy and report nothing, or refuse the change and report that"
        require(site.state() == before, "a change to a `private` path reaches the real one", remedy)
        wanted = Writes() if results == ["ok"] else Writes(refused=site.paths("a"))
        require(writes == wanted, f"a `private` path gives {results} and {writes}", remedy)

    def _no_policy(self) -> None:
        site = self._site()
        results, writes = self._attempt(site, None, "write('new')", "os.remove('a')")
        _expect_success("a launch with no policy", results, 2)
        _expect("a launch with no policy", writes, Writes())


def _expect(what: str, writes: Writes, wanted: Writes) -> None:
    require(writes == wanted, f"for {what}, `close` reports {writes}, not {wanted}", _REPORTING)


def _expect_success(what: str, results: list[str], count: int) -> None:
    require(results == ["ok"] * count, f"for {what}, changes give {results}", "allow them")
