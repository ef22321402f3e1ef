"""`gamma comment`: one comment on a pull request, which each run updates."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from gamma_ci.github import GitHub, variable
from gamma_ci.summary import summary
from gamma_framework.api import (
    CampaignError,
    CommandContext,
    Plugin,
    Subcommand,
    UsageError,
    print_lines,
)

_MARK = "<!-- gamma -->\n"
# GitHub refuses a comment of more than 65,536 characters.
_MOST_BYTES = 65_000
_NO_REPORT = "\n## Mutation testing\n\nThe run gave no report that can be read. Its log says why.\n"


def comment(
    report: Annotated[Path, Parameter(help="A report from `run` or `merge`.")],
    /,
    *,
    pull_request: Annotated[
        int | None, Parameter(help="Its number. Default: that of the workflow's event.")
    ] = None,
    dry_run: Annotated[bool, Parameter(help="Print the comment, and send nothing.")] = False,
    context: CommandContext,
) -> None:
    """Show a report on a GitHub pull request, in one comment that each run updates."""
    failure = None
    try:
        text = (summary(context.read_report(report), _MOST_BYTES) or b"").decode()
    except UsageError as error:
        # An earlier run's comment must not stay as if it were current.
        text, failure = _NO_REPORT, error
    if dry_run:
        print_lines(text.strip().split("\n"))
    else:
        try:
            print_lines(_post(GitHub.from_environment(), _MARK + text, pull_request))
        except (LookupError, TypeError, AttributeError) as error:
            raise CampaignError(f"GitHub's event or answer is not as expected: {error!r}") from None
    if failure:
        raise failure


def _post(github: GitHub, body: str, given: int | None) -> list[str]:
    if not (numbers := [given] if given is not None else _pull_requests(github)):
        return ["No open pull request is at this run's commit, so there is no comment"]
    name, said = github.own_name(), []
    for number in numbers:
        # Anybody can write the mark, so the author counts too.
        own = (c for c in github.comments(number) if (c.get("user") or {}).get("login") == name)
        if earlier := next((c for c in own if c["body"].startswith(_MARK.strip())), None):
            said.append(f"Updated {github.edit_comment(int(earlier['id']), body)['html_url']}")
        else:
            said.append(f"Posted {github.add_comment(number, body)['html_url']}")
    return said


def _pull_requests(github: GitHub) -> list[int]:
    """From GitHub alone. The report comes from the pull request's own code, and is not trusted."""
    path = Path(variable("GITHUB_EVENT_PATH"))
    try:
        event: Any = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the event in {path}: {error}") from None
    if "pull_request" in event:
        return [int(event["pull_request"]["number"])]
    if not (run := event.get("workflow_run")):
        raise UsageError("this event has no pull request", help="give `--pull-request NUMBER`")
    # For a fork, the event lists no pull request. A newer commit has a run of its own.
    found = github.open_pull_requests(run["head_repository"]["owner"]["login"], run["head_branch"])
    return [int(one["number"]) for one in found if one["head"]["sha"] == run["head_sha"]]


PLUGIN = Plugin(lambda: Subcommand(comment), api=1, summary="Comments on a GitHub pull request")
