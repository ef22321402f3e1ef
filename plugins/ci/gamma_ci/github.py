"""The few calls of GitHub's REST API that a comment needs."""

import json
import os
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from attrs import field, frozen

from gamma_framework.api import CampaignError, UsageError

_PAGE, _MOST_PAGES, _SECONDS = 100, 100, 30
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
# A workflow's own token belongs to no user, and comments under this name.
_WORKFLOW_USER = "github-actions[bot]"
_FORK_HELP = (
    "the job needs `pull-requests: write`, which a fork's pull request gets only in a "
    "`workflow_run` workflow"
)


class RefusedError(CampaignError):
    """The token lacks the right."""


def variable(name: str) -> str:
    if not (value := os.getenv(name, "").strip()):
        raise UsageError(f"`gamma comment` needs the variable {name}", help="see docs/ci.md")
    return value


@frozen
class GitHub:
    _address: str
    _repository: str
    _token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> "GitHub":
        address, token = variable("GITHUB_API_URL").rstrip("/"), variable("GITHUB_TOKEN")
        parts = urlsplit(address)
        if parts.scheme != "https" and (parts.scheme, parts.hostname in _LOOPBACK) != (
            "http",
            True,
        ):
            raise UsageError("GITHUB_API_URL must start with https://, since it is sent the token")
        if not (token.isascii() and token.isprintable()):
            raise UsageError("GITHUB_TOKEN holds characters that no token has")
        return cls(address, variable("GITHUB_REPOSITORY"), token)

    def own_name(self) -> str:
        try:
            return str(self._call("GET", "/user")["login"])
        except RefusedError:
            return _WORKFLOW_USER

    def open_pull_requests(self, owner: str, branch: str) -> Iterator[Any]:
        return self._pages("pulls", state="open", head=f"{owner}:{branch}")

    def comments(self, number: int) -> Iterator[Any]:
        return self._pages(f"issues/{number}/comments")

    def add_comment(self, number: int, body: str) -> Any:
        return self._call("POST", f"/repos/{self._repository}/issues/{number}/comments", body=body)

    def edit_comment(self, comment: int, body: str) -> Any:
        return self._call(
            "PATCH", f"/repos/{self._repository}/issues/comments/{comment}", body=body
        )

    def _pages(self, path: str, **query: str) -> Iterator[Any]:
        for page in range(1, _MOST_PAGES + 1):
            own: Mapping[str, object] = {**query, "per_page": _PAGE, "page": page}
            found = self._call("GET", f"/repos/{self._repository}/{path}?{urlencode(own)}")
            yield from found
            if len(found) < _PAGE:
                return

    def _call(self, method: str, path: str, **content: str) -> Any:
        headers = {
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "gamma",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        data = json.dumps(content).encode() if content else None
        request = Request(self._address + path, data, headers, method=method)
        # A redirect may lead to another host, which must not get the token.
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            message = f"GitHub answered {error.code} to {method} {path.partition('?')[0]}"
            detail = error.read(500).decode(errors="replace")
            if error.code == HTTPStatus.FORBIDDEN:
                raise RefusedError(message, detail=detail, help=_FORK_HELP) from None
            raise CampaignError(message, detail=detail) from None
        except (OSError, ValueError, HTTPException) as error:
            raise CampaignError(f"no answer from {self._address}: {error}") from None
