"""The requests that the server answers."""

from collections.abc import Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from gamma_framework.api import CommandContext
from gamma_lsp.hover import described
from gamma_lsp.session import Session

JUDGE = "gamma.judge"
CANCEL = "gamma.cancel"
INSERT_TEST = "gamma.insertTest"
ACCEPT = "gamma.accept"
# The protocol has no way to ask for a text.
_REASONS = ("the change is equivalent", "it is not worth a test")


def serve(context: CommandContext) -> None:
    server = LanguageServer("gamma", "1", text_document_sync_kind=types.TextDocumentSyncKind.Full)
    session = Session(server, context)
    _follow_documents(server, session)
    _answer_requests(server, session)
    try:
        server.start_io()
    finally:
        session.close()


def _follow_documents(server: LanguageServer, session: Session) -> None:
    options: dict[str, object] = {}

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        options.update(given if isinstance(given := params.initialization_options, dict) else {})
        folders = params.workspace_folders
        session.start_in(folders[0].uri if folders else params.root_uri)

    @server.feature(types.WINDOW_WORK_DONE_PROGRESS_CANCEL)
    def cancelled(_: types.WorkDoneProgressCancelParams) -> None:
        session.cancel()

    @server.feature(types.INITIALIZED)
    def initialized(_: types.InitializedParams) -> None:
        if options.get("autoStart") is True:
            session.judge()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        session.publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        session.publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        # The findings go back to their saved places, if they had moved with an edit.
        session.publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        if session.file_of(params.text_document.uri):
            session.judge()


def _answer_requests(server: LanguageServer, session: Session) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        here = (
            own
            for own in session.findings_in(params.text_document.uri)
            if own.range.start.line == params.position.line
        )
        texts = [
            described(own.finding, own.mutant, session.report) for own in here if session.report
        ]
        return (
            types.Hover(types.MarkupContent(types.MarkupKind.Markdown, "\n\n---\n\n".join(texts)))
            if texts
            else None
        )

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION)
    def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        commands = _commands(session, params.text_document.uri, params.range)
        kind = types.CodeActionKind.QuickFix if session.has_started else types.CodeActionKind.Empty
        return [types.CodeAction(own.title, kind or None, command=own) for own in commands]

    @server.command(JUDGE)
    def judge() -> None:
        session.judge()

    @server.command(CANCEL)
    def cancel() -> None:
        session.cancel()

    @server.command(INSERT_TEST)
    async def insert_test(finding: str) -> None:
        await session.insert_test(finding)

    @server.command(ACCEPT)
    async def accept(finding: str, reason: str) -> None:
        await session.accept(finding, reason)


def _commands(session: Session, uri: str, where: types.Range) -> Iterator[types.Command]:
    if not session.has_started:
        yield types.Command("Gamma: start, and run this project's tests", JUDGE)
    lines = range(where.start.line, where.end.line + 1)
    names = [own.finding.id for own in session.findings_in(uri) if own.range.start.line in lines]
    for name in names:
        yield types.Command(f"Gamma: insert a test for {name}", INSERT_TEST, arguments=[name])
        for reason in _REASONS:
            yield types.Command(
                f"Gamma: accept {name}, since {reason}", ACCEPT, arguments=[name, reason]
            )
    if names:
        yield types.Command("Gamma: judge again", JUDGE)
