"""Proves that files are protected, with a write that must be refused, before any mutant runs."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from gamma_framework.api import Containment, Support
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Launch
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.process.interposer import build_interposer
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.judging.process.temporary import make_temporary
from gamma_framework.judging.process.writes import WriteRules

_ADVICE = (
    "a mutant can delete or overwrite any file that you can. To accept that, as in a container "
    "that you will discard, pass `--allow-unprotected` or set `allow-unprotected = true`"
)
_SHELL = ("/bin/sh", "-c", 'for file do echo >"$file"; done', "sh")
_PYTHON = "import sys\nfor file in sys.argv[1:]: open(file, 'w').write('\\n')"


def protect(runner: TrialRunner, support: Support, cache: Path, cwd: Path, opted_in: bool) -> bool:
    """Sets `runner` up, and says whether it protects files. If not, the user must have opted in.

    The interposer is built, and the write is tried, in `cache`. `cwd` selects the toolchain.
    """
    runner.rules.allows_unprotected = opted_in
    try:
        _prove(runner, support, cache, cwd)
    except CampaignError as error:
        if not opted_in:
            raise _unprotected(error.message, error.detail) from error
        runner.rules.turn_off()
        return False
    return True


def prove_alone(containment: Containment, support: Support, cwd: Path, opted_in: bool) -> bool:
    """As `protect`, with no campaign."""
    with contextlib.ExitStack() as stack:
        folder = make_temporary(support.interposes)
        stack.callback(remove, folder)
        runner = stack.enter_context(contextlib.closing(TrialRunner(containment, folder, folder)))
        return protect(runner, support, folder, cwd, opted_in)


def require_watched(rules: WriteRules, runnables: Iterable[RunnableSuite]) -> None:
    """The proof does not hold for a test that was linked in another way than its program."""
    if rules.allows_unprotected or not rules.known.unwatched:
        return
    executables = {os.path.realpath(each.executable) for each in runnables if each.executable}
    if found := sorted(executables.intersection(rules.known.unwatched)):
        cause = "the tests cannot load the interposer, as when they are linked statically"
        raise _unprotected(cause, "\n".join(found[:5]))


def _unprotected(cause: str, detail: str) -> CampaignError:
    message = f"files cannot be protected here, so no mutant will run: {cause}"
    return CampaignError(message, detail=detail, help=_ADVICE)


def _prove(runner: TrialRunner, support: Support, cache: Path, cwd: Path) -> None:
    if not support.files:
        raise CampaignError("the containment backend does not protect them", detail=support.detail)
    writer: Sequence[str] = _SHELL if os.name == "posix" else (sys.executable, "-ISc", _PYTHON)
    if support.interposes:
        interposer = build_interposer(cache / "interposer", runner.temporary, cwd)
        runner.rules.set_interposer(interposer.library)
        writer = (str(interposer.writer),)
    with tempfile.TemporaryDirectory(dir=cache, prefix="proof-") as name:
        folder = Path(name).resolve()
        allowed, refused = folder / "allowed", folder / "refused"
        refused.touch()
        launch = Launch((*writer, str(allowed), str(refused)), str(folder), dict(os.environ))
        evidence = runner.run_confined(launch, allowed)
        said = "\n".join((support.detail, evidence.output.decode(errors="replace"))).strip()
        if evidence.fault:
            cause = f"a trial program could not be run: {evidence.fault}"
        elif not refused.exists() or refused.stat().st_size:
            cause = "a write that must be refused was made"
        elif not allowed.exists():
            cause = "a write that must be allowed was not made"
        elif str(refused) not in evidence.usage.writes.refused:
            cause = "a refused write was not reported"
        else:
            return
        raise CampaignError(cause, detail=said)
