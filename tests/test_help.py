"""`gamma run -h` is short, and `gamma run --help` is complete."""

import re
import shlex

import pytest

from gamma_framework.front.cli.app import application
from gamma_framework.front.cli.program import run
from gamma_framework.front.cli.run import run as run_command
from gamma_framework.ground.settings.entries import ENTRIES

FLAGS = {entry.flag: entry.option.short for entry in ENTRIES.values() if entry.flag}


@pytest.fixture
def printed(capsys):
    def output(*words):
        assert run(words) == 0
        return capsys.readouterr().out

    return output


def test_the_short_help_fits_a_screen_and_shows_a_dozen_real_options(printed):
    text = printed("run", "-h")
    assert len(text.splitlines()) < 24
    assert max(map(len, text.splitlines())) <= 80
    options = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", text, re.MULTILINE)
    assert len(options) == 12
    assert [(FLAGS[flag] or "", flag) for _, flag in options] == options
    assert printed("run", "--workspace", "-h") == printed("--workspace", "-h") == text


def test_the_short_helps_three_examples_parse(printed):
    examples = re.findall(r"^  gamma (run .*)", printed("run", "-h"), re.MULTILINE)
    assert len(examples) == 3
    app = application({"run": run_command})
    for example in examples:
        assert app.parse_args(shlex.split(example, comments=True), exit_on_error=False)[1].kwargs


def test_the_long_help_has_every_option(printed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    text = printed("run", "--help")
    assert FLAGS.keys() <= set(re.findall(r"--[\w-]+", text))
    assert printed("run", "-h", "--help") == printed("help", "run") == text
