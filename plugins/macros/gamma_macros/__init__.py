"""Where the run-time Rust is in the calls of well-known macros. This plugin has no mutator."""

from collections.abc import Iterator, Sequence

from gamma_framework.api import Family, MacroPart, MacroSyntax, Node, Plugin, Span

_NO_CODE = (
    *("stringify", "concat", "concat_bytes", "env", "option_env", "cfg", "compile_error"),
    *("include", "include_str", "include_bytes", "offset_of", "asm", "global_asm", "naked_asm"),
    *("quote", "quote_spanned", "parse_quote", "parse_quote_spanned", "Token"),
)
_EVALUATE = (
    *("select", "select_biased", "join", "try_join", "ready", "stream", "try_stream", "try"),
    *("r#try", "smallvec", "vec"),
)


def _runs(tokens: Sequence[Node], separator: str) -> list[list[Node]]:
    runs: list[list[Node]] = [[]]
    for token in tokens:
        if token.type == separator:
            runs.append([])
        else:
            runs[-1].append(token)
    return runs


def _span(tokens: Sequence[Node]) -> Span:
    return Span(tokens[0].start, tokens[-1].end)


def _matches(tree: Node) -> Iterator[MacroPart]:
    """`matches!(VALUE, PATTERN if GUARD)`. A pattern is not mutated."""
    tokens = tree.children[1:-1]
    tokens = tokens[:-1] if tokens and tokens[-1].type == "," else tokens
    guard = next((at for at, token in enumerate(tokens) if at and token.text == "if"), len(tokens))
    commas = [at for at, token in enumerate(tokens[:guard]) if token.type == ","]
    for part in (tokens[: commas[-1]], tokens[guard + 1 :]) if commas else ():
        if part:
            yield MacroPart(_span(part))


def _statics(tree: Node) -> Iterator[MacroPart]:
    """`static NAME: TYPE = VALUE;`, whose value is worked out on first use unless it is `const`."""
    for tokens in _runs(tree.children[1:-1], ";"):
        depth = 0
        for at, token in enumerate(tokens[:-1]):
            if token.type in ("<", "<<", ">", ">>"):
                depth += token.text.count("<") - token.text.count(">")
            elif token.type == "=" and depth == 0:
                names = (tokens[n - 1].text for n in range(1, at) if tokens[n].type == ":")
                if tokens[at + 1].text != "const":
                    yield MacroPart(_span(tokens[at + 1 :]), item=next(names, "_"))
                break


def _cfg_select(tree: Node) -> Iterator[MacroPart]:
    """`PREDICATE => VALUE`, of which the first that holds is kept."""
    earlier: list[str] = []
    predicate, *rest = _runs(tree.children[1:-1], "=>")
    for tokens in rest:
        if not (predicate and tokens):
            return
        commas = (at for at, token in enumerate(tokens) if token.type == ",")
        end = 1 if tokens[0].text.startswith("{") else next(commas, len(tokens))
        span = _span(predicate)
        own = [] if predicate[0].text == "_" else [tree.source[span.start : span.end].decode()]
        if end:
            conditions = ", ".join([*own, *(f"not({other})" for other in earlier)])
            yield MacroPart(_span(tokens[:end]), cfg=f"all({conditions})")
        earlier += own
        predicate = [token for token in tokens[end:] if token.type != ","]


SYNTAXES = (
    MacroSyntax(_NO_CODE, lambda _: ()),
    MacroSyntax(_EVALUATE, passes_through=True),
    MacroSyntax(("matches",), _matches, passes_through=True),
    MacroSyntax(("thread_local", "lazy_static"), _statics, passes_through=True),
    MacroSyntax(("cfg_select",), _cfg_select, passes_through=True),
)

PLUGIN = Plugin(
    lambda: Family((), macros=SYNTAXES),
    api=1,
    summary="The syntax of `matches!`, `thread_local!`, `select!` and other well-known macros",
)
