"""`gamma comment`, against a server that answers as GitHub's REST API is documented to."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from attrs import evolve

from gamma_ci.code_quality import PLUGIN as GITLAB
from gamma_ci.comment import PLUGIN
from gamma_framework.api import GammaError, Outcome, Presentation, UndoneChange
from gamma_framework.testing import check_command, check_sink, run_command, sample_report
from gamma_json import PLUGIN as JSON

BOT = {"login": "github-actions[bot]"}
FORK = {"head_repository": {"owner": {"login": "fork"}}, "head_branch": "a&b", "head_sha": "new"}
REPORT = sample_report()
UNDONE = UndoneChange("src/lib.rs", 2, "f", "@team <img>", "old", Outcome.SURVIVED)


@pytest.fixture
def github(monkeypatch, tmp_path):
    state = SimpleNamespace(comments=[], requests=[], may_write=True, report=tmp_path / "r.json")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            state.requests.append((self.command, parts.path, dict(self.headers)))
            status, content = self.answer(parts.path, dict(parse_qsl(parts.query)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        do_POST = do_PATCH = do_GET  # noqa: N815

        def answer(self, path, query):
            if path == "/user" or not (self.command == "GET" or state.may_write):
                return 403, {"message": "Resource not accessible by integration"}
            if path == "/repos/o/r/pulls":
                own = [{"number": 6, "head": {"sha": "old"}}, {"number": 7, "head": {"sha": "new"}}]
                return 200, own if (query["head"], query["state"]) == ("fork:a&b", "open") else []
            if (self.command, path) == ("GET", "/repos/o/r/issues/7/comments"):
                size, page = min(int(query["per_page"]), 100), int(query["page"])
                return 200, state.comments[size * (page - 1) : size * page]
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
            if (self.command, path) == ("POST", "/repos/o/r/issues/7/comments"):
                state.comments.append({"id": len(state.comments), "user": BOT, "html_url": "url"})
                state.comments[-1]["body"] = body
                return 201, state.comments[-1]
            assert self.command == "PATCH"
            own = state.comments[int(path.removeprefix("/repos/o/r/issues/comments/"))]
            own["body"] = body
            return 200, own

        def log_message(self, *_):
            pass

    def write(report=None, event=None):
        (content,) = JSON.create().render(report or REPORT, Presentation()).values()
        state.report.write_bytes(content)
        (tmp_path / "event").write_text(json.dumps(event or {"workflow_run": FORK}))

    state.write = write
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("GITHUB_REPOSITORY", "o/r")
        monkeypatch.setenv("GITHUB_TOKEN", "secret")
        monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        write()
        yield state
        server.shutdown()


def test_both_plugins_conform():
    check_command(PLUGIN)
    check_sink(GITLAB)


def test_a_forks_pull_request_gets_one_comment_however_many_runs_and_other_comments(github):
    others = [{"id": n, "user": {"login": "x"}, "body": "<!-- gamma -->"} for n in range(150)]
    github.comments += [*others, {"id": 150, "user": None, "body": ""}]
    run_command(PLUGIN, github.report)
    github.write(evolve(REPORT, undone=(UNDONE,), diffed=True))
    run_command(PLUGIN, github.report)
    (own,) = (comment for comment in github.comments if comment["user"] == BOT)
    assert (
        "no test tells the old code from the new<br>Before: ` old `<br>Now: ` @team <img> `"
        in own["body"]
    )
    assert [method for method, *_ in github.requests if method != "GET"] == ["POST", "PATCH"]
    assert {headers["Authorization"] for *_, headers in github.requests} == {"Bearer secret"}


def test_a_run_of_an_older_commit_says_nothing(github):
    github.write(event={"workflow_run": FORK | {"head_sha": "older"}})
    run_command(PLUGIN, github.report)
    assert github.comments == []


def test_a_run_with_no_report_replaces_the_last_result_and_fails(github):
    github.write(event={"pull_request": {"number": 7}})
    run_command(PLUGIN, github.report)
    github.report.unlink()
    with pytest.raises(GammaError, match="cannot read"):
        run_command(PLUGIN, github.report)
    assert ["gave no report" in comment["body"] for comment in github.comments] == [True]


def test_a_token_that_cannot_write_is_explained(github):
    github.may_write = False
    with pytest.raises(GammaError, match="403") as raised:
        run_command(PLUGIN, github.report, "--pull-request", "7")
    assert "workflow_run" in raised.value.help


def test_the_token_goes_to_no_address_without_https(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "ftp://127.0.0.1")
    with pytest.raises(GammaError, match="https"):
        run_command(PLUGIN, github.report)


def test_a_long_comment_is_cut_to_what_github_takes(github):
    long = evolve(UNDONE, new="x" * 999, old="y" * 999, file="z" * 999)
    github.write(evolve(REPORT, undone=(long,) * 300, diffed=True))
    run_command(PLUGIN, github.report)
    assert "more not shown" in (body := github.comments[0]["body"])
    assert len(body) < 65_536


def test_each_code_quality_issue_has_the_required_fields_and_its_own_fingerprint():
    report = evolve(REPORT, undone=(UNDONE, UNDONE), prefix="rust/")
    (content,) = GITLAB.create().render(report, Presentation()).values()
    issues = json.loads(content)
    assert len({issue["fingerprint"] for issue in issues}) == len(issues) > 2
    for issue in issues:
        assert issue.keys() == {"description", "check_name", "fingerprint", "severity", "location"}
        assert issue["severity"] in ("info", "minor", "major", "critical", "blocker")
        assert issue["location"]["path"].startswith("rust/")
        assert issue["location"]["lines"]["begin"] > 0
