"""One editor's campaign: its findings as diagnostics, its progress, and its commands."""

import asyncio
import contextlib
import json
import os
import sys
import uuid
from pathlib import Path

from lsprotocol import types
from pygls import uris
from pygls.lsp.server import LanguageServer

from gamma_framework import api
from gamma_lsp.places import PlacedFinding, first_mutants, inserted, placed


def _path_of(uri: str) -> Path | None:
    """With no links. The old side of a diff has a file's path too, but is not that file."""
    return Path(path).resolve() if (path := uris.to_fs_path(uri)) else None


class Session:
    """Only `_from_campaign` runs outside the event loop."""

    def __init__(self, server: LanguageServer, context: api.CommandContext) -> None:
        self._server, self._context, self._stack = server, context, contextlib.ExitStack()
        self._campaign: api.LiveCampaign | None = None
        self.report: api.Report | None = None
        self._findings: dict[str, list[tuple[api.Finding, api.Mutant]]] = {}
        self._accepted: set[str] = set()
        self._token: str | None = None
        self._helper: asyncio.subprocess.Process | None = None
        self._is_helping = False
        self._is_stale = False
        """Whether a call of `judge` has yet to come to its end."""

    def start_in(self, uri: str | None) -> None:
        """An editor starts its servers in its own working folder, which may be another project."""
        given = self._context.settings(given_only=True)
        if uri and given.keys().isdisjoint(("dir", "manifest-path")):
            with contextlib.suppress(OSError):
                os.chdir(uris.to_fs_path(uri) or "")

    @property
    def has_started(self) -> bool:
        return self._campaign is not None

    @property
    def _root(self) -> Path:
        return self._context.project().root

    def say(self, text: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self._server.window_show_message(
            types.ShowMessageParams(kind, f"Gamma: {api.printable(text)}")
        )

    def judge(self) -> None:
        self._loop = asyncio.get_running_loop()
        try:
            if self._campaign is None:
                self._campaign = self._stack.enter_context(
                    self._context.live_campaign(self._from_campaign)
                )
        except api.GammaError as error:
            self.say(error.message, types.MessageType.Error)
            return
        self._is_stale = True
        if not self._is_helping:
            self._show_progress("starting")
            self._campaign.judge()

    def cancel(self) -> None:
        self._is_stale = False
        if self._helper:
            with contextlib.suppress(ProcessLookupError):
                self._helper.terminate()
        if self._campaign:
            self._loop.run_in_executor(None, self._campaign.cancel)

    def close(self) -> None:
        if self._helper:
            with contextlib.suppress(ProcessLookupError):
                self._helper.terminate()
        self._stack.close()

    def _from_campaign(self, event: api.Event) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._on_event, event)

    def _on_event(self, event: api.Event) -> None:
        match event:
            case api.Updated(report):
                self._take(report)
            case api.Status(verb, detail):
                self._show_progress(f"{verb} {detail}")
            case api.Progress(verb, done, total) if done % max(1, total // 50) == 0:
                self._show_progress(f"{verb} {done:,}/{total:,}", 100 * done // max(1, total))
            case api.Caution(message):
                self._server.window_log_message(
                    types.LogMessageParams(types.MessageType.Warning, message)
                )
            case api.Idle(error, is_current):
                self._accepted = set() if is_current else self._accepted
                if (is_current or error) and not self._is_helping:
                    self._is_stale = False
                self._end_progress(error.partition("\n")[0])
                if error:
                    self._server.window_log_message(
                        types.LogMessageParams(types.MessageType.Error, error)
                    )

    def _show_progress(self, message: str, percentage: int | None = None) -> None:
        progress, window = self._server.work_done_progress, self._server.client_capabilities.window
        if not (window and window.work_done_progress):
            return
        if self._token is None:
            self._token = token = str(uuid.uuid4())
            progress.create(token)
            progress.begin(token, types.WorkDoneProgressBegin("Gamma", cancellable=True))
        step = types.WorkDoneProgressReport(message=api.printable(message), percentage=percentage)
        progress.report(self._token, step)

    def _end_progress(self, error: str) -> None:
        if self._token and not self._is_helping:
            end = types.WorkDoneProgressEnd(message=api.printable(error))
            self._server.work_done_progress.end(self._token, end)
            self._server.work_done_progress.tokens.pop(self._token, None)
            self._token = None
        if error and not self.report:
            self.say(error, types.MessageType.Error)

    def _take(self, report: api.Report) -> None:
        before, self.report, self._findings = self._findings, report, first_mutants(report)
        for file in before.keys() | self._findings.keys():
            self.publish(self._uri_of(file))

    def _open_documents(self) -> dict[Path, str]:
        documents = self._server.workspace.text_documents.values()
        return {path: own.uri for own in documents if (path := _path_of(own.uri))}

    def _uri_of(self, file: str) -> str:
        path = self._root / file
        return self._open_documents().get(path.resolve()) or uris.from_fs_path(str(path)) or ""

    def file_of(self, uri: str) -> str | None:
        """From the workspace root, if it is inside that."""
        if self.has_started and (path := _path_of(uri)) and path.is_relative_to(self._root):
            return path.relative_to(self._root).as_posix()
        return None

    def _text_of(self, file: str) -> str | None:
        uri = self._open_documents().get((self._root / file).resolve())
        return self._server.workspace.get_text_document(uri).source if uri else None

    def findings_in(self, uri: str) -> list[PlacedFinding]:
        file = self.file_of(uri) or ""
        own = [pair for pair in self._findings.get(file, ()) if pair[0].id not in self._accepted]
        if not (own and self.report):
            return []
        columns = self._server.workspace.position_codec.client_num_units
        return list(placed(own, self.report.sources[file], self._text_of(file), columns))

    def publish(self, uri: str) -> None:
        severities = types.DiagnosticSeverity.Information, types.DiagnosticSeverity.Hint
        diagnostics = [
            types.Diagnostic(
                where, api.printable(own.advice), severities[own.minor], own.id, source="gamma"
            )
            for own, _, where in self.findings_in(uri)
        ]
        if self.has_started:
            self._server.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, diagnostics)
            )

    async def _gamma(self, *words: str) -> bytes | None:
        """Runs another command of Gamma's, with the project to itself. Gives what it printed."""
        if self._is_helping or self._campaign is None:
            self.say("another action has yet to end" if self._is_helping else "it has not started")
            return None
        self._is_helping = True
        try:
            self._show_progress(f"gamma {words[0]}")
            await self._loop.run_in_executor(None, self._campaign.cancel)
            pipe, command = asyncio.subprocess.PIPE, ("-P", "-m", "gamma_framework", *words)
            self._helper = helper = await asyncio.create_subprocess_exec(
                sys.executable, *command, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
            )
            printed, errors = await helper.communicate()
        finally:
            self._is_helping, self._helper = False, None
        self._end_progress("")
        if self._is_stale:
            self.judge()
        lines = errors.decode(errors="replace").splitlines()
        for line in (line for line in lines if line.startswith("error: ")):
            self.say(line.removeprefix("error: "), types.MessageType.Error)
        return None if helper.returncode else printed

    async def accept(self, finding: str, reason: str) -> None:
        given = self._context.settings(given_only=True)
        keys = given.keys() & {"dir", "manifest-path", "artifact-dir", "config", "no-config"}
        options = (f"--{key}={given[key]}" for key in sorted(keys))
        if await self._gamma("accept", *options, f"--reason={reason}", finding) is not None:
            self._accepted.add(finding)
            for file in self._findings:
                self.publish(self._uri_of(file))
            self.judge()

    async def insert_test(self, finding: str) -> None:
        options = [word for word in sys.argv[sys.argv.index("lsp") + 1 :] if word != "--stdio"]
        if (printed := await self._gamma("suggest", "--json", finding, *options)) is None:
            return
        self._take(next(self._context.latest_reports()))
        if not (insertions := json.loads(printed)["insertions"]):
            self.say("the search found no new test; the hover shows how close it came")
            return
        changes: list[types.CreateFile | types.TextDocumentEdit] = []
        for file in (files := sorted({own["file"] for own in insertions})):
            uri, path = self._uri_of(file), self._root / file
            if not path.exists():
                changes.append(types.CreateFile(uri))
            texts = {own["line"]: own["text"] for own in insertions if own["file"] == file}
            saved = path.read_bytes() if path.exists() else b""
            document = types.OptionalVersionedTextDocumentIdentifier(uri)
            edits = list(inserted(texts, saved, self._text_of(file)))
            changes.append(types.TextDocumentEdit(document, edits))
        edit = types.WorkspaceEdit(document_changes=changes)
        await self._server.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, "Test"))
        self.say(f"check the expected value, and save {', '.join(files)}", types.MessageType.Info)
