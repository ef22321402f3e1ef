"""A third party's command runs like Gamma's own, and cannot break them."""

import sys

import pytest

SOURCE = "pub fn add(a: i32, b: i32) -> i32 { a + b }"
HEAD = "from gamma_framework.api import *\n"
COUNT = f"""{HEAD}
def count(*, label: str = "found", context: CommandContext) -> None:
    '''Count the mutants.'''
    print(label, len(context.discover().mutants), sorted(context.settings(given_only=True)))

PLUGIN = Plugin(lambda: Subcommand(count, ("--mutators", "Configuration")), api=1, summary="Counts")
"""
BROKEN = {
    "does not load: ImportError": "raise ImportError('gone')",
    "does not load: SystemExit": "raise SystemExit(0)",
    "is not a `gamma_framework.api.Plugin`": "PLUGIN = 1",
    "does not make a `Subcommand`": f"{HEAD}PLUGIN = Plugin(object, api=1, summary='')",
    "keyword-only parameter `context`": f"{HEAD}PLUGIN = Plugin(lambda: Subcommand(lambda: None), api=1, summary='')",
    "no option or heading `--nothing`": COUNT.replace("--mutators", "--nothing"),
}
IMPORTED = """
import sys
from gamma_framework.front.cli.program import run
run(sys.argv[1:])
print(*sys.modules)
"""


def test_a_command_gets_its_own_flags_and_those_of_run_with_the_configuration(crate):
    subject = crate({"src/lib.rs": SOURCE, "gamma.toml": 'mutators = ["arith.add_to_sub"]'})
    env = subject.install("commands", "count", COUNT)
    assert subject.gamma("count", env=env).stdout == "found 1 []\n"
    args = ("count", "--label", "n", "--mutators", "shift", "--no-config")
    assert subject.gamma(*args, env=env).stdout == "n 0 ['mutators', 'no-config']\n"
    assert "gamma count --help" in subject.gamma("count", "--jobs=1", env=env, status=1).stderr


def test_help_completions_suggestions_and_the_plugin_list_know_a_command(crate):
    subject = crate(SOURCE)
    env = subject.install("commands", "count", COUNT)
    assert "Count the mutants." in subject.gamma("--help", env=env).stdout
    assert "--label" in subject.gamma("completions", "bash", env=env).stdout
    assert "did you mean `count`?" in subject.gamma("cuont", env=env, status=1).stderr
    rows = [line.split() for line in subject.gamma("plugins", env=env).stdout.splitlines()]
    assert ["command", "count", "gamma-extra", "1.2", "extra", "Counts"] in rows


@pytest.mark.parametrize(("fault", "code"), BROKEN.items(), ids=list(BROKEN))
def test_a_broken_command_fails_alone(crate, fault, code):
    subject = crate(SOURCE)
    env = subject.install("commands", "count", code)
    stderr = subject.gamma("count", env=env, status=1).stderr
    assert fault in stderr
    assert "plugin `count` from gamma-extra 1.2" in stderr
    for args in (["--help"], ["completions", "bash"], ["plugins"]):
        done = subject.gamma(*args, env=env)
        assert "mutator" in done.stdout
        assert fault in done.stderr


def test_a_plugin_cannot_replace_a_kernel_command(crate):
    subject = crate(SOURCE)
    env = subject.install("commands", "list", COUNT)
    assert "arith.add_to_sub" in subject.gamma("list", env=env).stdout
    done = subject.gamma("--help", env=env)
    assert "Count the mutants." not in done.stdout
    assert "plugin `list` from gamma-extra 1.2 is ignored" in done.stderr


@pytest.mark.parametrize(
    ("args", "expected"), [(["run", "--dry-run"], set()), (["count"], {"extra"})]
)
def test_a_command_imports_no_other_command_plugin(crate, args, expected):
    config = "[plugins.nextest]"
    subject = crate({"src/lib.rs": SOURCE, "gamma.toml": config, ".cargo/mutants.toml": ""})
    env = subject.install("commands", "count", COUNT)
    done = subject.command(sys.executable, "-c", IMPORTED, *args, env=env)
    bundled = ("audit", "explain", "merge", "migrate", "plant", "suppress")
    commands = {"extra", *(f"gamma_{name}" for name in bundled)}
    assert (done.stderr, commands.intersection(done.stdout.split())) == ("", expected)
