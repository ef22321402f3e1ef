"""A git repository for the scratch tree. It has the checkout's history, and cannot change it."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from gamma_framework.ground.host import files

_SHARED = ("packed-refs", "shallow", "refs", "reftable", "info")
_OWN = ("HEAD", "index", "logs/HEAD")


def mirror_repository(original: Path, copy: Path) -> None:
    """`original` is a `.git` folder, or the `.git` file of a worktree or submodule."""
    own = original
    if original.is_file():
        own = original.parent / _line(original).removeprefix("gitdir: ")
    common = own / _line(own / "commondir") if (own / "commondir").is_file() else own
    if not (own / "HEAD").is_file():
        files.remove(copy)
        return
    wanted = {Path(name): own / name for name in _OWN}
    for top in (common / name for name in _SHARED):
        wanted |= {path.relative_to(common): path for path in (top, *top.rglob("*"))}
    wanted |= {Path(path.name): path for path in own.glob("sharedindex.*")}
    wanted = {name: path for name, path in wanted.items() if path.is_file()}
    config = (common / "config").read_bytes() if (common / "config").is_file() else b""
    worktree = json.dumps(str(copy.parent), ensure_ascii=False)
    written = {
        Path("config"): config + os.fsencode(f"\n[core]\nbare = false\nworktree = {worktree}\n"),
        Path("objects/info/alternates"): os.fsencode((common / "objects").resolve()) + b"\n",
    }
    files.make_folder(copy)
    for path in [path for path in copy.rglob("*") if not path.is_dir()]:
        if (name := path.relative_to(copy)) not in wanted and name not in written:
            files.remove(path)
    for name in (*wanted, *written, Path("refs/heads")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
    for name, path in wanted.items():
        files.copy(path, copy / name)
    for name, content in written.items():
        files.write(copy / name, content)


def ignore_links(paths: Collection[Path], top: Path) -> None:
    """A pattern such as `data/` matches no link, so git would call these new files.

    Only a repository below `top` is changed.
    """
    for path in paths:
        folders = (folder for folder in path.parents if folder.is_relative_to(top))
        if root := next((folder for folder in folders if (folder / ".git").is_dir()), None):
            pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.relative_to(root).as_posix())
            (root / ".git/info").mkdir(exist_ok=True)
            with (root / ".git/info/exclude").open("ab") as file:
                file.write(os.fsencode(f"\n/{pattern}"))


def _line(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).strip()
