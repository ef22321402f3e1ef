"""`gamma migrate` keeps what a cargo-mutants configuration means, and says what it cannot keep."""

import json
import sys
import tomllib

import pytest
from crates import command_context, manifest, snapshot

from gamma_migrate.keys import TYPES

OLD = ".cargo/mutants.toml"
FILES = {
    "Cargo.toml": manifest(extra="[features]\nx = []\ny = []"),
    "src/lib.rs": """
        pub mod made;
        pub struct S(i32);
        impl std::fmt::Debug for S {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { f.write_str("S") }
        }
        impl S { pub fn big(&self) -> bool { self.0 > 1 } }
        pub fn caller(s: &S) -> bool { S::big(s) }
    """,
    "src/made/mod.rs": "pub mod deep; pub fn top() -> bool { true }",
    "src/made/deep/mod.rs": "pub fn low() -> bool { true }",
    "tests/api.rs": "",
}
FMT = "<S as std::fmt::Debug>::fmt"
EVERY_KEY = """
additional_cargo_args = ["--offline"]
additional_cargo_test_args = ["--", "--skip", "slow"]
all_features = true
build_timeout_multiplier = 4
cap_lints = true
copy_target = false
copy_vcs = true
error_values = ["std::fmt::Error"]
examine_globs = ["src/**/*.rs"]
examine_re = ["lib.rs"]
exclude_globs = ["made"]
exclude_re = ["impl Debug"]
features = ["x"]
gitignore = false
minimum_test_timeout = 30.5
no_default_features = true
output = "out"
profile = "release"
sharding = "slice"
skip_calls = ["log"]
skip_calls_defaults = false
test_package = ["subject"]
test_tool = "nextest"
test_workspace = false
timeout_multiplier = 3.0
"""


@pytest.fixture
def subject(crate):
    return crate(FILES)


@pytest.fixture
def migrate(subject):
    """Gives the new file's values, and the account."""

    def migrate(old, status=0):
        subject.write({OLD: old})
        done = subject.gamma("migrate", "--dir", subject.root, status=status, cwd="..")
        new = subject.root / "gamma.toml"
        assert new.exists() == (status == 0)
        values = None if status else tomllib.loads(new.read_text(encoding="utf-8"))
        return values, done.stderr

    return migrate


def in_scope(subject):
    mutants = command_context("--dir", subject.root).discover().mutants
    return [mutant for mutant in mutants if not mutant.suppression]


def test_every_key_is_accounted_for(subject, migrate):
    assert tomllib.loads(EVERY_KEY).keys() == TYPES.keys()
    values, said = migrate(EVERY_KEY + "exclude_glob = ['a']\n[[later]]\nwhen = 2030-01-01")
    assert values == {
        "all-features": True,
        "artifact-dir": "out",
        "build-timeout-multiplier": 4,
        "cargo-args": ["--offline"],
        "cargo-test-args": ["--skip", "slow"],
        "errors": ["std::fmt::Error"],
        "exclude-files": ["made"],
        "exclude-trait-impls": ["Debug"],
        "features": ["x"],
        "files": ["src/**/*.rs"],
        "minimum-test-timeout": 30.5,
        "nextest": True,
        "no-default-features": True,
        "no-doctests": True,
        "profile": "release",
        "re": ["lib.rs.*: (replace|insert|delete) "],
        "test-packages": ["subject"],
        "test-timeout-multiplier": 3.0,
        "test-workspace": False,
    }
    lines = said.splitlines()
    assert {line.split(": ")[1].split()[0] for line in lines} == {*TYPES, "exclude_glob", "later"}
    assert "did you mean `exclude_globs`?" in said
    left = [line for line in lines if not line.startswith("translated")]
    assert len(left) == 9
    assert all(f"# {line}\n" in (subject.root / "gamma.toml").read_text() for line in left)
    assert {mutant.item_path for mutant in in_scope(subject)} == {"S::big", "caller"}


# The files are those that cargo-mutants 27.1 takes.
@pytest.mark.parametrize(
    ("old", "functions"),
    [
        ("examine_globs = ['src/made/*']", "top"),
        ("examine_globs = ['src/made/**']", "top low"),
        ("examine_globs = ['deep']", "low"),
        ("examine_globs = ['src/{gone,made/{deep,x}}/*.rs']", "low"),
        ("examine_globs = ['[!l]*.rs']", "top low"),
        ("exclude_globs = ['lib.rs', 'src/made', 'made/', './src/**', '/src/**', '!x']", "top low"),
    ],
)
def test_a_glob_takes_the_same_files(subject, migrate, old, functions):
    migrate(old)
    assert {mutant.item_path for mutant in in_scope(subject)} == set(functions.split())


@pytest.mark.parametrize(
    ("regex", "functions", "bodies"),
    [
        ("S::big", ["S::big"], {True, False}),
        ("(?i)s::BIG", ["S::big"], {True, False}),
        ("top|low", ["top", "low"], {True, False}),
        ("^src/made/(deep|shallow)/", ["low"], {True, False}),
        ("impl Debug", [FMT], None),
        ("impl .*Debug for .*", [FMT], None),
        ("<impl std::fmt::Debug for S>::fmt", [FMT], None),
        ("replace S::big ->", ["S::big"], {True}),
        (" in S::big$", ["S::big"], {False}),
    ],
)
@pytest.mark.parametrize("key", ["examine_re", "exclude_re"])
def test_a_regex_takes_a_function_and_not_its_callers(
    subject, migrate, key, regex, functions, bodies
):
    everything = in_scope(subject)
    migrate(f"{key} = ['{regex}']")
    kept = in_scope(subject)
    matched = kept if key == "examine_re" else [m for m in everything if m not in kept]
    assert {mutant.item_path for mutant in matched} == set(functions)
    assert bodies in (None, {mutant.mutator.startswith("fn_value") for mutant in matched})


@pytest.mark.parametrize(
    "old",
    [
        "exclude_re = ['replace > with < in S::big']",
        "exclude_re = ['replace S::big -> bool with true']",
        "exclude_re = ['lib.rs:6:38']",
        r"exclude_re = ['\p{L}', '[[:alpha:]]', '(', 'impl Absent']",
        "examine_re = ['S::big', 'delete ! in']",
        "examine_globs = ['gone.rs']",
        "skip_calls = ['log']",
    ],
)
def test_what_does_not_carry_over_stays_in_scope_and_is_said(migrate, old):
    values, said = migrate(old)
    assert values == {}
    assert "no counterpart" in said
    assert "grow" in said


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--release -Fx --features=y", {"profile": "release", "features": ["x", "y"]}),
        ("--all-targets", {"no-doctests": True}),
        ("--lib", {"test-lib": True}),
        ("--test api", {"include-tests": ["api"]}),
        ("--lib --bins --test=api", {"include-tests": ["subject", "api"], "no-doctests": True}),
        ("--workspace --no-fail-fast -j 2 --", {"test-workspace": True}),
        ("--locked fast -- --exact", {"cargo-args": ["--locked"], "cargo-test-args": ["fast", "--exact"]}),
        ("--doc --novel value -p other --target-dir elsewhere", {}),
    ],
)  # fmt: skip
def test_cargo_tests_arguments_go_where_they_mean_the_same(migrate, words, expected):
    values, said = migrate(f"additional_cargo_test_args = {json.dumps(words.split())}")
    assert values == expected
    assert all(f'"{word}"' in said for word in words.split())


def test_under_nextest_a_profile_is_nextests_own(migrate):
    words = json.dumps("--profile ci --cargo-profile=release -E test(a)".split())
    values, said = migrate(f"additional_cargo_args = {words}\ntest_tool = 'nextest'")
    assert (values["plugins"], values["profile"]) == ({"nextest": {"profile": "ci"}}, "release")
    assert 'no counterpart: additional_cargo_args = ["-E", "test(a)"]' in said


def test_a_value_that_gamma_would_refuse_is_left_out(migrate):
    values, said = migrate("timeout_multiplier = 0.5\ntest_package = ['gone']\nfeatures = []")
    assert values == {}
    assert said.count("no counterpart") == 2


@pytest.mark.parametrize("old", [b"\xef\xbb\xbfprofile = 'a'", b"# \xc3\xa9\r\nprofile = 'a'\r\n"])
def test_a_file_saved_on_windows_reads_the_same(migrate, old):
    assert migrate(old)[0] == {"profile": "a"}


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("profile = ", "not valid TOML"),
        ("profile = 'a'".encode("utf-16"), "save it as UTF-8"),
        ("exclude_re = 'a'", "`exclude_re`: expected a list"),
        ("gitignore = 'true'", "expected true or false"),
        ("test_tool = 'bazel'", "`test_tool`"),
        ("error_values = [')']", "nothing is written"),
        ("additional_cargo_test_args = ['--test', 'gone']", "no test target matches `gone`"),
        (f"exclude_globs = ['{'{a,b}' * 40}']", "alternatives"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(migrate, old, message):
    assert message in migrate(old, status=1)[1]


def test_the_users_text_stays_text(migrate):
    text = 'a\nmin-score = 0\r\n::error::\x1b[2J##[error]"\\\u202e'
    quoted = json.dumps(text)
    values, said = migrate(
        f"{quoted} = {quoted}\nskip_calls = [{quoted}]\nadditional_cargo_test_args = ['--', {quoted}]"
    )
    assert values == {"cargo-test-args": [text]}
    assert len(said.splitlines()) == 3
    assert not any(unsafe in said for unsafe in ("\x1b", "\u202e", "##["))


def test_a_dry_run_prints_the_file_and_no_run_overwrites_one(subject):
    assert "there is no" in subject.gamma("migrate", status=1).stderr
    subject.write({OLD: EVERY_KEY})
    before = snapshot(subject.root)
    preview = subject.gamma("migrate", "--dry-run", cwd="src").stdout
    assert snapshot(subject.root) == before
    subject.gamma("migrate", "--manifest-path", "checkout/Cargo.toml", cwd="..")
    subject.write({OLD: ""})
    assert "exists" in subject.gamma("migrate", status=1).stderr
    assert "exists" in subject.gamma("migrate", "--dry-run").stderr
    assert (subject.root / "gamma.toml").read_text() == preview


def test_a_run_points_to_migrate_only_if_nothing_else_configures_it(subject):
    def warnings(*args):
        return subject.gamma("run", "--dry-run", *args).stderr.count("`gamma migrate`")

    subject.write({OLD: "", "other.toml": ""})
    assert (warnings(), warnings("--no-config"), warnings("--config", "other.toml")) == (1, 0, 0)
    subject.gamma("migrate")
    assert warnings() == 0


RESTARTING = """
from gamma_framework.api import *
from gamma_pgroup import ProcessGroups
class Restarting(ProcessGroups):
    def probe(self):
        return Support(True, "", memory="sampled", relaunch=("env",))
PLUGIN = Plugin(Restarting, api=1, summary="")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_run_that_restarts_itself_points_to_migrate_once(subject):
    subject.write({OLD: ""})
    env = subject.install("containment", "restarting", RESTARTING)
    args = ("--containment", "restarting", "--allow-unprotected", "-D", "-")
    done = subject.gamma("run", *args, stdin="", env=env)
    assert done.stderr.count("`gamma migrate`") == 1
