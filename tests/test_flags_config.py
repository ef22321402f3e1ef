"""Every key of `gamma.toml` arrives, and every command obeys the options that they share."""

import json
import tomllib
from pathlib import Path

import attrs
import pytest
from crates import manifest

from gamma_framework.front.cli.program import run
from gamma_framework.front.configuration import configure
from gamma_framework.ground.settings.entries import ENTRIES, GROUPS
from gamma_framework.ground.settings.options import Settings

KEYS = """
packages = ["a"]
workspace = true
mutators = ["arith", "!arith.add_to_sub"]
files = ["src/**"]
exclude-files = ["made.rs"]
re = ["add"]
exclude-re = ["fmt"]
since = "main"
errors = ["Error::Any"]
only-survivors = true
exclude-trait-impls = ["Debug"]
provers = ["!validity"]
features = ["x"]
all-features = true
no-default-features = true
feature-sets = ["default,x"]
profile = "release"
cargo-args = ["--offline"]
build-timeout = 600
build-timeout-multiplier = 2.5
rollback-rounds = 9
show-build = true
rebuild-lane = true
copy-ignored = true
leak-dirs = true
jobs = 3
cargo-test-args = ["--skip", "slow"]
test-packages = ["b"]
test-workspace = true
own-tests = true
test-lib = true
include-tests = ["api*"]
exclude-tests = ["fuzz"]
nextest = true
whole-test-binaries = true
test-timeout-multiplier = 7
minimum-test-timeout = 1.5
allow-unprotected = true
no-stall-detection = true
no-infection = true
no-baseline = true
no-doctests = true
memory = "measure"
memory-multiplier = 3
memory-headroom = "64MiB"
memory-limit = "2GiB"
baseline-memory-limit = "4GiB"
no-relaunch = true
min-score = 80
max-flaky = 2
dry-run = true
incremental = "no"
time-budget = "10m"
update-hints = true
fail-on-survivors = true
max-new-survivors = 1
fail-on-untested-changes = true
color = "never"
progress = "always"
dashboard = true
show-killed = true
show-mutants = true
show-unviable = true
annotations = "github"
sarif-level = "warning"
diag-names = "omitted"
harness = "nextest"
containment = "pgroup"
executor = "dask"
sinks = ["!html"]
"""
PATHS_AND_TABLES = """
in-diff = "pr.diff"
cache-dir = "../cache"
artifact-dir = "out"
allow-write = ["data"]
[shard]
count = 4
index = 1
[resources]
db = 2
[plugins.nextest]
profile = "ci"
"""


def values_of(settings):
    groups = (attrs.asdict(getattr(settings, group), recurse=False) for group in GROUPS)
    return {name.replace("_", "-"): value for group in groups for name, value in group.items()}


def test_every_key_arrives_in_the_settings(crate):
    subject = crate({"src/lib.rs": "", "gamma.toml": KEYS + PATHS_AND_TABLES})
    project, settings = configure({"dir": subject.root})
    expected = {
        **{k: tuple(v) if isinstance(v, list) else v for k, v in tomllib.loads(KEYS).items()},
        "in-diff": project.root / "pr.diff",
        "cache-dir": project.root / "../cache",
        "artifact-dir": project.root / "out",
        "allow-write": (project.root / "data",),
        "shard-count": 4,
        "shard-index": 1,
        "resource-concurrency": ("db=2",),
    }
    values, defaults = values_of(settings), values_of(Settings())
    assert expected.keys() == {entry.key for entry in ENTRIES.values() if entry.option.configurable}
    assert {key: values[key] for key in expected} == expected
    assert all(expected[key] != defaults[key] for key in expected)
    assert settings.plugin_options == {"nextest": {"profile": "ci"}}


def test_a_flag_replaces_a_scalar_and_extends_a_list_other_than_mutators(crate):
    subject = crate({"src/lib.rs": "", "gamma.toml": KEYS})
    flags = {"dir": subject.root, "jobs": 1, "files": ("b.rs",), "mutators": ("cond",)}
    values = values_of(configure(flags)[1])
    assert (values["jobs"], values["files"], values["mutators"]) == (
        1,
        ("src/**", "b.rs"),
        ("cond",),
    )


@pytest.fixture(scope="module")
def members(shared_crate):
    gated = '#[cfg(feature = "{0}")] pub fn {0}(a: i32) -> i32 {{ a + 3 }}\n'
    return shared_crate(
        {
            "Cargo.toml": manifest(
                extra='[features]\ndefault = ["on"]\non = []\noff = []\n[workspace]\nmembers = ["b"]'
            ),
            "src/lib.rs": gated.format("on") + gated.format("off"),
            "b/Cargo.toml": manifest("b"),
            "b/src/lib.rs": "pub fn other(a: i32) -> i32 { a + 3 }\npub fn less(a: i32) -> i32 { a - 3 }",
            "gamma.toml": 'mutators = ["arith.add_to_mul"]',
            "sub.toml": 'mutators = ["arith.sub_to_add"]',
        }
    )


@pytest.mark.parametrize(
    ("without", "option", "function"),
    [
        ("", "--dir b", "other"),
        ("", "--package b", "other"),
        ("", "--workspace", "other"),
        ("", "--features on,off", "off"),
        ("", "--all-features", "off"),
        ("--no-default-features", "", "on"),
        ("-p b", "-p b --no-config", "less"),
        ("-p b", "-p b --config sub.toml", "less"),
    ],
)
def test_list_explain_and_a_dry_run_select_alike(
    members, monkeypatch, capsys, without, option, function
):
    def out(command, options, status=0):
        assert run([*command.split(), *options.split()]) == status
        return capsys.readouterr().out

    monkeypatch.chdir(members.root)
    name = next(
        m["id"] for m in json.loads(out("list --json", option)) if m["item_path"] == function
    )
    assert name not in out("list --json", without)
    assert function in out(f"explain {name}", option)
    out(f"explain {name}", without, status=1)
    assert out("run --dry-run", option) == out("list", option)
    assert not Path("target").exists()
