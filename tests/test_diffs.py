"""Changed lines, from diffs that real git wrote and from `--since`."""

import codecs
import os
import shutil
import subprocess

import pytest

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.rust.workspace import changes
from gamma_framework.rust.workspace.changes import changed_by_diff, changed_since

LIB = "src/lib.rs"


def source(name="f", edited=()):
    return "".join(
        f"pub fn {name}{n}(a: i32) -> i32 {{ a {'*' if n in edited else '+'} {n} }}\n"
        for n in range(1, 21)
    ).encode()


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        return subprocess.run(["git", *args], cwd=self.root, capture_output=True, check=True).stdout

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if content is not None:
                path.write_bytes(content)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)

    def changed(self, diff, folder="."):
        return changed_by_diff(diff, "pr.diff", self.root / folder).added

    def since(self, ref, folder="."):
        return changed_since(ref, self.root / folder).added


@pytest.fixture(autouse=True)
def plain_git(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    config = tmp_path / "gitconfig"
    config.write_text("[user]\nname = A\nemail = a@example.com\n[maintenance]\nauto = false\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))


@pytest.fixture
def repo(tmp_path):
    repository = Repository(tmp_path / "repo")
    repository.commit({LIB: source()})
    return repository


@pytest.fixture
def busy(repo):
    """One commit with every kind of change, and the lines that it should select."""
    odd = ["src/größe.rs", "src/two words.rs", 'src/"q" \\ é.rs', "b/lib.rs", "x b/y.rs"]
    before = {name: source(f"odd{n}_") for n, name in enumerate(odd)}
    before |= {f"src/{name}.rs": source(name * 9) for name in ("old", "same", "gone", "short")}
    repo.commit(before | {"logo.png": b"\0\1", "notes.txt": b"-- caf\xe9\r\x0c\x85\n"})
    after = {name: source(f"odd{n}_", [n + 1]) for n, name in enumerate(odd)}
    after |= {"src/old.rs": None, "src/new näme.rs": source("old" * 9, [7]), "src/gone.rs": None}
    after |= {"src/same.rs": None, "src/moved.rs": before["src/same.rs"]}
    after |= {"src/short.rs": before["src/short.rs"].split(b"\n", 1)[1], "src/empty.rs": b""}
    after |= {"src/added.rs": b"// a\rb\n\nfn g() {}", LIB: source(edited=[3, 4, 18])}
    (repo.root / "src/link.rs").symlink_to("lib.rs")
    repo.commit(
        after | {"logo.png": b"\0\2", "notes.txt": b"++ th\xe9\n"},
        "Change\n\ndiff of everything\n--- not a header\n+ nor a line",
    )
    expected = {LIB: {3, 4, 18}, "src/new näme.rs": {7}, "src/added.rs": {1, 2, 3}}
    return expected | {name: {n + 1} for n, name in enumerate(odd)}


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD^",
        "diff HEAD^ -U0",
        "diff HEAD^ --no-prefix",
        "diff HEAD^ --binary",
        "diff HEAD^ --color=always --ws-error-highlight=all",
        "diff HEAD^ --src-prefix=before/ --dst-prefix=after/",
        "-c diff.mnemonicPrefix=true diff HEAD^",
        "-c core.quotePath=false -c diff.suppressBlankEmpty=true diff HEAD^",
        "show --stat --patch",
        "format-patch -1 --stdout",
    ],
)
def test_every_spelling_of_a_diff_gives_the_same_lines(repo, busy, command):
    assert repo.changed(repo.git(*command.split())) == busy


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
def test_line_endings_and_boms_of_the_diff_and_the_file_need_not_agree(repo, start, ending):
    repo.write({LIB: source(edited=[1, 9])})
    plain = repo.git("diff")
    repo.commit({LIB: start + source().replace(b"\n", ending)})
    repo.write({LIB: start + source(edited=[1, 9]).replace(b"\n", ending)})
    for diff in (plain, repo.git("diff"), repo.git("diff", "--color=always")):
        for saved in (diff, diff.replace(b"\n", b"\r\n"), codecs.BOM_UTF8 + diff, diff[:-1]):
            assert repo.changed(saved) == {LIB: {1, 9}}


@pytest.mark.parametrize(
    "command",
    ["diff -ruN ../old .", "diff -ruN ../old {root}", "git diff --no-index ../old/src src"],
)
def test_a_comparison_of_folders_is_read(repo, tmp_path, command):
    repo.commit({"src/gone.rs": source("g"), "src/é a.rs": source("e")})
    shutil.copytree(repo.root, tmp_path / "old")
    repo.write({LIB: source(edited=[5]), "src/gone.rs": None, "src/é a.rs": source("e", [6])})
    argv = [word.format(root=repo.root) for word in command.split()]
    diff = subprocess.run(argv, cwd=repo.root, capture_output=True, check=False).stdout
    assert repo.changed(diff) == {LIB: {5}, "src/é a.rs": {6}}


@pytest.mark.parametrize("names", [("lib.rs.orig", "lib.rs"), ("lib.rs", "lib.rs.new")])
@pytest.mark.parametrize("gap", ["\t", "   "])
def test_a_comparison_with_a_backup_is_about_the_rust_file(repo, names, gap):
    old, new = (f"src/{name}{gap}2024-01-02 03:04:05 +0000" for name in names)
    repo.write({LIB: b"b\n"})
    assert repo.changed(f"--- {old}\n+++ {new}\n@@ -1 +1 @@\n-a\n+b\n".encode()) == {LIB: {1}}


@pytest.mark.parametrize("context", ["-U0", "-U3"])
def test_lines_follow_a_series_of_patches(repo, context):
    repo.commit({LIB: source(edited=[2, 5, 15]), "src/brief.rs": b"fn g() {}\n"})
    lines = source(edited=[2, 15]).splitlines(keepends=True)
    last = b"".join([b"// a\n", *lines[:2], b"// b\n", *lines[2:4], *lines[5:]])
    repo.commit({LIB: None, "src/main.rs": last, "src/brief.rs": None})
    series = repo.git("format-patch", "-2", "--stdout", context)
    assert repo.changed(series) == {"src/main.rs": {1, 4, 3, 16}}


def test_a_diff_without_rust_lines_selects_nothing(repo):
    repo.commit({"README.md": b"words\n", "blob.rs": b"\0"})
    for diff in (b"", b"\r\n", codecs.BOM_UTF8, repo.git("show")):
        assert repo.changed(diff) == {}


@pytest.mark.parametrize("options", [[], ["--no-prefix"], ["--relative=sub/ws"]])
def test_paths_are_mapped_to_a_workspace_in_a_subfolder(repo, options):
    repo.commit({f"sub/ws/{LIB}": source()})
    repo.write({LIB: source(edited=[2])})
    beside = {f"../../{LIB}": {2}}
    in_diff = {} if "--relative=sub/ws" in options else beside
    assert repo.changed(repo.git("diff", *options), "sub/ws") == in_diff
    repo.write({f"sub/ws/{LIB}": source(edited=[9])})
    diff = repo.git("diff", *options)
    assert repo.changed(diff, "sub/ws") == {LIB: {9}, **in_diff}
    assert repo.since("HEAD", "sub/ws") == {LIB: {9}, **beside}

    shutil.rmtree(repo.root / ".git")
    assert repo.changed(diff, "sub/ws") == {LIB: {9}, **in_diff}
    repo.write({f"sub/ws/{LIB}": source()})
    with pytest.raises(UsageError, match="does not match"):
        repo.changed(diff, "sub/ws")


def test_a_diff_may_be_relative_to_the_current_member(repo, monkeypatch):
    repo.commit({f"member/{LIB}": source()})
    repo.write({f"member/{LIB}": source(edited=[9])})
    monkeypatch.chdir(repo.root / "member")
    assert repo.changed(repo.git("diff", "--relative=member")) == {f"member/{LIB}": {9}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (source(), r"has '.* \+ 9 }' at line 9, where the diff has '.* \* 9 }'"),
        (b"\n" + source(edited=[9]), "has .* at line 6"),
        (b"", "has no line 6"),
        (None, "is missing"),
    ],
    ids=["reverted", "shifted", "emptied", "deleted"],
)
def test_a_stale_diff_is_an_error(repo, content, cause):
    repo.write({LIB: source(edited=[9])})
    diff = repo.git("diff")
    repo.write({LIB: content})
    with pytest.raises(UsageError, match=f"pr.diff does not match the working tree: {LIB} {cause}"):
        repo.changed(diff)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda diff: diff.decode().encode("utf-16"), "UTF-16"),
        (lambda diff: diff.decode().encode("utf-16-le"), "UTF-16"),
        (lambda diff: b"fatal: bad revision 'main'\n", "not a unified diff"),
        (lambda diff: bytes(range(1, 256))[::-1], "not a unified diff"),
        (lambda diff: b"diff -r a/lib.rs b/lib.rs\n1c1\n< a\n---\n> b\n", "not a unified diff"),
        (lambda diff: diff[: diff.rindex(b"\n ") + 1], "cut short"),
        (lambda diff: diff[: diff.index(b"@@")], "cut short"),
        (lambda diff: diff[: diff.index(b"+++")], "cut short"),
        (lambda diff: diff.replace(b"\n", b"\r"), "lost its line feeds"),
        (lambda diff: b" ".join(diff.split()), "lost its line feeds"),
        (lambda diff: diff[diff.index(b"@@") :], "names no file"),
        (lambda diff: diff.replace(b"--git a/src/lib.rs b/", b"--cc "), "combined diff"),
    ],
)
def test_what_is_not_a_whole_diff_is_an_error(repo, spoil, cause):
    repo.write({LIB: source(edited=[9])})
    with pytest.raises(UsageError, match=f"pr.diff .*{cause}"):
        repo.changed(spoil(repo.git("diff")))


def test_a_diff_over_the_limit_is_an_error(repo, monkeypatch):
    monkeypatch.setattr(changes, "MAX_DIFF_BYTES", 1 << 20)
    with pytest.raises(UsageError, match="limit of 1 MiB"):
        repo.changed(b"\n" * ((1 << 20) + 1))


def test_source_marked_as_binary_does_not_pass_for_unchanged(repo):
    repo.write({".gitattributes": b"*.rs -diff\n", LIB: source(edited=[9])})
    with pytest.raises(UsageError, match="as a binary file"):
        repo.changed(repo.git("diff"))
    assert repo.since("HEAD") == {LIB: {9}}


def test_since_covers_all_work_after_the_merge_base(repo):
    repo.git("branch", "topic")
    repo.commit({LIB: source(edited=[20])})
    repo.git("switch", "topic")
    repo.commit({LIB: source(edited=[1]), ".gitignore": b"ignored.rs\n"})
    repo.write({LIB: source(edited=[1, 2])})
    repo.git("add", LIB)
    repo.write({LIB: source(edited=[1, 2, 3]), "new/é b.rs": b"a\nb", "ignored.rs": b"a\n"})
    assert repo.since("main") == {LIB: {1, 2, 3}, "new/é b.rs": {1, 2}}


def test_since_ignores_how_git_is_set_to_show_diffs(repo, busy, monkeypatch):
    for setting in (
        "diff.external=false diff.noprefix=true diff.mnemonicPrefix=true diff.dstPrefix=x/y/ "
        "color.ui=always diff.renames=false diff.relative=true diff.orderFile=absent "
        "diff.rust.command=false diff.rust.textconv=false"
    ).split():
        repo.git("config", *setting.split("="))
    repo.write({".gitattributes": b"*.rs diff=rust\n"})
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert repo.since("HEAD^") == busy


def test_since_follows_a_move_into_the_workspace_even_in_a_hook(repo, monkeypatch):
    repo.commit({LIB: None, f"ws/{LIB}": source(edited=[4])})
    repo.write({"ws/new.rs": b"a\n", "outside.rs": b"a\n"})
    monkeypatch.setenv("GIT_DIR", str(repo.root / ".git"))
    assert repo.since("HEAD^", "ws") == {LIB: {4}, "new.rs": {1}}


def test_since_writes_nothing_to_the_repository(repo):
    def state():
        return {path: path.stat().st_mtime_ns for path in repo.root.rglob("*")}

    # A file that was only touched is what makes `git diff` rewrite the index.
    os.utime(repo.root / LIB, (1, 1))
    repo.write({"new.rs": b"a\n"})
    before = state()
    assert repo.since("HEAD") == {"new.rs": {1}}
    assert state() == before


@pytest.mark.parametrize("ref", ["absent", "", "--all", "-h", "^main", "main..main", "HEAD:src"])
def test_since_needs_one_commit(repo, ref):
    with pytest.raises(UsageError, match="knows no commit"):
        repo.since(ref)


def test_a_ref_may_start_with_a_dash(repo):
    repo.git("update-ref", "refs/heads/-x", "HEAD")
    repo.commit({LIB: source(edited=[4])})
    assert repo.since("-x") == {LIB: {4}}


def test_since_explains_a_shallow_clone(repo, tmp_path):
    repo.git("branch", "old")
    repo.commit({LIB: source(edited=[4])})
    repo.git("clone", "--depth=1", "--no-single-branch", repo.root.as_uri(), "../shallow")
    with pytest.raises(UsageError, match="no merge base") as raised:
        changed_since("origin/old", tmp_path / "shallow")
    assert "--unshallow" in raised.value.help


def test_since_needs_git_a_repository_and_a_commit(repo, tmp_path, monkeypatch):
    (tmp_path / "bare").mkdir()
    with pytest.raises(UsageError, match="needs a git repository"):
        changed_since("main", tmp_path / "bare")
    with pytest.raises(UsageError, match="HEAD has none yet"):
        Repository(tmp_path / "fresh").since("main")
    repo.write({".gitignore": b"ws\n", "ws/Cargo.toml": b""})
    with pytest.raises(UsageError, match="ignores it"):
        repo.since("main", "ws")
    monkeypatch.setenv("PATH", str(tmp_path / "bare"))
    with pytest.raises(UsageError, match="needs git: cannot run"):
        repo.since("main")


def test_the_command_line_selects_the_mutants_on_changed_lines(crate):
    subject = crate({LIB: source()})
    repo = Repository(subject.root)
    repo.commit({})
    assert subject.listed("--since", "main") == []
    assert subject.listed("-D", "-", stdin="") == []

    repo.write({LIB: source(edited=[3, 9])})
    diff = repo.git("diff")
    repo.write({"pr.diff": diff})
    expected = [mutant for mutant in subject.listed() if mutant["line"] in (3, 9)]
    assert {mutant["line"] for mutant in expected} == {3, 9}
    assert subject.listed("--in-diff", "pr.diff") == expected
    assert subject.listed("-D", "-", stdin=diff.decode()) == expected
    assert subject.listed("--since", "main") == expected

    repo.write({LIB: source()})
    assert "does not match" in subject.gamma("list", "-D", "pr.diff", status=1).stderr
    assert "no commit `-x`" in subject.gamma("list", "--since=-x", status=1).stderr
