"""Options reach what they are meant to change. Those with a subject of their own are tested there."""

import json
import os
import re

import pytest

from gamma_framework.ground.host.tools import ToolTimeoutError
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Completed
from gamma_framework.ground.settings.options import BuildOptions, Settings
from gamma_framework.rust.cargo import driver
from gamma_framework.rust.cargo.metadata import load_project
from gamma_framework.rust.cargo.runner import RunnerSetup
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.instrument.builder import recipe_of

MUL = ("--mutators", "arith.add_to_mul", "--no-doctests")
BROKEN = ("--prover", "!validity")
MIXED = """
    pub fn checked(a: i32) -> i32 { a + 3 }
    pub fn weak(a: i32) -> i32 { a + 3 }
    pub fn typed(a: String) -> String { a + "" }
    #[test] fn checks() { weak(5); assert_eq!(checked(5), 8); }
"""
# Each launch of a test leaves its arguments, and how many tests were running, in the folder `LOG`.
LOGGING = """
    pub fn weak(a: i32) -> i32 { a + 3 }
    #[cfg(test)] fn log() {
        let folder = std::path::PathBuf::from(std::env::var("LOG").unwrap());
        let own = folder.join("running").join(format!("{}{:?}", std::process::id(), std::thread::current().id()));
        std::fs::write(&own, "").unwrap();
        weak(5);
        std::thread::sleep(std::time::Duration::from_millis(300));
        let overlap = std::fs::read_dir(folder.join("running")).unwrap().count();
        let arguments: Vec<_> = std::env::args().collect();
        std::fs::write(folder.join(own.file_name().unwrap()), format!("{overlap} {arguments:?}")).unwrap();
        std::fs::remove_file(own).unwrap();
    }
    #[test] fn one() { log() }
    #[test] fn two() { log() }
"""


@pytest.fixture(scope="module")
def mixed(shared_crate):
    return shared_crate(MIXED)


@pytest.fixture(scope="module")
def plain(mixed):
    return outputs(mixed, "plain")


def outputs(subject, folder, *args, **how):
    done = subject.gamma("run", *MUL, *BROKEN, "--artifact-dir", f"../{folder}", *args, **how)
    files = {path.name: path.read_text("utf-8") for path in (subject.home / folder).glob("gamma-*")}
    return {"stdout": done.stdout, "stderr": done.stderr, **files}


@pytest.fixture(scope="module")
def loud(mixed):
    options = (
        "--show-mutants --show-killed --show-unviable --color always --annotations github "
        "--sarif-level warning --diag-names names"
    )
    return outputs(mixed, "loud", *options.split())


@pytest.mark.parametrize(
    ("output", "text"),
    [
        pytest.param("stdout", "SURVIVED", id="--show-mutants"),
        pytest.param("stdout", "KILLED", id="--show-killed"),
        pytest.param("stdout", "UNVIABLE", id="--show-unviable"),
        pytest.param("stdout", "\x1b[", id="--color"),
        pytest.param("stdout", "::warning file=src/lib.rs", id="--annotations"),
        pytest.param("gamma-report.sarif", '"warning"', id="--sarif-level"),
        pytest.param("gamma-diagnostics.json", '"subject"', id="--diag-names"),
    ],
)
def test_an_output_option_shows_what_the_default_does_not(plain, loud, output, text):
    assert text in loud[output]
    assert text not in plain[output]


def test_outputs_can_be_turned_off(mixed, plain):
    args = ("--annotations", "none", "--sink", "!html")
    quiet = outputs(mixed, "quiet", *args, env={"GITHUB_ACTIONS": "true"})
    assert "::warning" not in quiet["stdout"]
    assert plain.keys() - quiet.keys() == {"gamma-report.html"}


# The console redraws only on a terminal and only now and then, so here it is always due.
EAGER = """
import sys
import gamma_console.progress
from gamma_console import Console
from gamma_framework.api import Plugin
class Screen:
    def __init__(self, stream): self.stream = stream
    def __getattr__(self, name): return getattr(self.stream, name)
    def isatty(self): return True
gamma_console.progress._REDRAW_SECONDS = 1e-9
sys.stderr = Screen(sys.stderr)
PLUGIN = Plugin(Console, api=1, summary="")
"""


@pytest.mark.parametrize(
    ("option", "bar", "panel"),
    [("--progress=always", True, False), ("--progress=never", False, False), ("--dashboard", True, True)],
)  # fmt: skip
def test_progress_is_a_bar_a_panel_or_nothing(mixed, option, bar, panel):
    env = {**mixed.install("sinks", "eager", EAGER), "TERM": "xterm", "COLUMNS": "80"}
    shown = mixed.run(*MUL, "--sink", "!console", "--sink", "eager", option, env=env).stderr
    assert (bool(re.search(r"\[=*>? *\] \d/\d", shown)), "so far" in shown) == (bar, panel)


def test_sample_and_seed_choose_what_is_audited(mixed, plain):
    def audited(seed):
        args = ("--report", "../plain/gamma-report.json", "--sample", "1", "--seed", seed)
        (name,) = re.findall(r"^agrees +(\w+)", mixed.gamma("audit", *args).stdout, re.MULTILINE)
        return name

    first = audited(0)
    assert any(audited(seed) != first for seed in range(1, 6))


def test_rollback_rounds_limit_the_builds(crate):
    subject = crate(MIXED)
    done = subject.gamma("run", *MUL, *BROKEN, "--rollback-rounds", "1", status=3)
    assert "do not compile after 1 round" in done.stderr


def test_cargo_arg_reaches_the_build(crate):
    test = '#[test] fn checks() { assert!(add(5) == 8 || option_env!("STRICT").is_none()); }'
    subject = crate("pub fn add(a: i32) -> i32 { a + 3 }" + test)
    assert subject.run(*MUL, "--cargo-arg", "--config=env.STRICT='1'").outcomes() == ["killed"]


def test_build_timeout_multiplier_limits_a_later_build_by_the_first(mixed, monkeypatch):
    # A real build would have to outlast the floor of a minute.
    now, limits = [0.0], []

    def build(argv, cwd, env, limit, relay):
        limits.append(limit)
        now[0] += 100
        if limit:
            raise ToolTimeoutError("")
        return Completed(0, "", "")

    settings = Settings(build=BuildOptions(build_timeout_multiplier=3))
    discovery = Discovery(load_project(mixed.root), settings)
    recipe = recipe_of(discovery.scope, print)
    setup, wrapper = RunnerSetup("rustdoc", (), False, {}), mixed.home / "wrapper"
    cargo = driver.Driver(
        mixed.root, mixed.home, discovery.scope.toolchain.result(), setup, wrapper, recipe
    )
    monkeypatch.setattr("gamma_framework.ground.host.tools.run_tool", build)
    monkeypatch.setattr(driver, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    cargo.build()
    with pytest.raises(CampaignError) as raised:
        cargo.build()
    assert limits == [None, 300]
    assert "--build-timeout-multiplier" in raised.value.help


@pytest.fixture(scope="module")
def logging(shared_crate):
    return shared_crate(LOGGING)


@pytest.fixture
def launches(logging, tmp_path_factory):
    def launches(*args, source=LOGGING):
        log = tmp_path_factory.mktemp("log")
        (log / "running").mkdir()
        logging.write({"src/lib.rs": source})
        logging.run(*MUL, *args, env={"LOG": str(log)})
        return [path.read_text() for path in log.iterdir() if path.is_file()]

    return launches


def overlap(launches):
    """A whole suite is left out: it has libtest's threads, as under `cargo test`."""
    return max(int(launch.split()[0]) for launch in launches if "--exact" in launch)


def test_jobs_is_how_many_tests_run_at_once(launches):
    assert overlap(launches("--jobs", "1")) == 1
    assert overlap(launches("--jobs", "3")) > 1


def test_resource_concurrency_lets_more_tests_hold_a_resource(launches):
    source = LOGGING.replace("#[test]", '// gamma::resource("db")\n    #[test]')
    assert overlap(launches("-j4", "--resource-concurrency", "db=2", source=source)) == 2


@pytest.mark.parametrize(
    ("args", "by_name"),
    [([], True), (["--whole-test-binaries"], False), (["--no-baseline"], False)],
)
def test_tests_are_launched_by_name_unless_they_are_to_run_whole(launches, args, by_name):
    assert any("--exact" in launch for launch in launches(*args)) == by_name


MARKING = """
from gamma_framework.api import Plugin
from gamma_libtest import Libtest
class Marking(Libtest):
    def launch(self, *arguments):
        return super().launch(*arguments).extended("--skip=marked")
PLUGIN = Plugin(Marking, api=1, summary="")
"""


def test_harness_names_what_launches_the_tests(logging, launches, monkeypatch):
    monkeypatch.setattr(
        logging, "env", logging.env | logging.install("harnesses", "marking", MARKING)
    )
    assert all("--skip=marked" in launch for launch in launches("--harness", "marking"))


@pytest.fixture(scope="module")
def slow(shared_crate):
    return shared_crate("""
        pub fn add(a: u64) -> u64 { a + 3 }
        #[test] fn waits() {
            std::thread::sleep(std::time::Duration::from_millis(if add(5) == 8 { 20 } else { 3000 }));
        }
    """)


@pytest.mark.parametrize(
    ("minimum", "multiplier", "outcome"),
    [(0, 1, "timeout"), (30, 1, "survived"), (0, 1000, "survived")],
)
def test_a_slow_test_gets_the_larger_of_its_two_time_limits(slow, minimum, multiplier, outcome):
    limits = ("--minimum-test-timeout", minimum, "--test-timeout-multiplier", multiplier)
    assert slow.run(*MUL, *limits).outcomes() == [outcome]


def test_clean_works_from_another_folder(crate):
    subject = crate(MIXED)
    subject.run(*MUL)
    assert "Cleaned" in subject.gamma("clean", "--dir", "checkout", cwd="..").stdout
    assert "Nothing is cached" in subject.gamma("clean").stdout


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize("jobs", [1, 2])
def test_plant_has_a_copy_for_each_job(crate, jobs):
    subject = crate({"text": "right"})
    wrong = [{"name": new, "file": "text", "old": "right", "new": new} for new in "abcde"]
    test = 'pwd >> "$LOG"; sleep 0.2; grep right text'
    subject.write(
        {"spec.json": json.dumps({"test": test, "control": wrong[0], "mutations": wrong[1:]})}
    )
    log = subject.home / "log"
    subject.gamma("plant", "spec.json", "-j", jobs, env={"LOG": str(log)})
    assert len(set(log.read_text().splitlines())) == jobs
