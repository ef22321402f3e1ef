"""The completion scripts, and bash's in bash itself."""

import os
import shutil
import subprocess

import pytest

from gamma_framework.front.cli.program import run

ASK = """
source ./script
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"; COMP_POINT=${#COMP_LINE}
$(complete -p gamma | sed 's/.*-F \\([^ ]*\\).*/\\1/')
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "powershell"])
def test_each_script_knows_the_options(shell, capsys):
    assert run(["completions", shell]) == 0
    assert "max-new-survivors" in capsys.readouterr().out


def test_an_unknown_shell_is_a_usage_error():
    assert run(["completions", "csh"]) == 1


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_options_and_values(tmp_path, capsys):
    run(["completions", "bash"])
    (tmp_path / "script").write_text(capsys.readouterr().out, encoding="utf-8")

    def offered(*words):
        command = ["bash", "-c", ASK, "bash", "gamma", *words]
        return set(subprocess.check_output(command, cwd=tmp_path, text=True).split())

    assert offered("me") == {"merge"}
    assert offered("gate", "--min") == {"--min-score", "--min-tested"}
    assert offered("run", "--color", "a") == {"auto", "always"}
    assert offered("list", "mut") == {"mutants", "mutators"}
