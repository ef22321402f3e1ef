"""Fills the template, with its styles, scripts and data inline."""

import base64
import hashlib
import json
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from gamma_framework.api import Outcome, Report, counted, percent, printable
from gamma_html.chart import chart_of
from gamma_html.payload import payload
from gamma_html.words import MEANINGS, split_at_code

STYLES = ("theme", "frame", "overview", "source", "lists", "findings", "narrow")
# The scripts share one scope, so each comes after those that it needs while loading.
SCRIPTS = (
    *("dom", "model", "address", "search", "filter", "lexer"),
    *("overview", "tree", "card", "source", "mutants", "tests", "findings"),
    *("views", "focus", "history", "app"),
)


def page(report: Report) -> bytes:
    style = "".join(_asset(f"{name}.css") for name in STYLES)
    script = '"use strict";\n' + "".join(_asset(f"{name}.js") for name in SCRIPTS)
    # With no `<` in it, the data can neither end its element nor open a comment.
    data = json.dumps(payload(report), separators=(",", ":")).replace("<", "\\u003c")
    return _TEMPLATE.render(
        report=report,
        score=report.score,
        caveat=_caveat(report),
        chart=chart_of(report.trend),
        outcomes=Outcome,
        meanings=MEANINGS,
        policy=_policy(style, script),
        style=style,
        script=script,
        data=data,
    ).encode()


def _caveat(report: Report) -> str:
    if report.interval is None:
        return report.score.caveat
    low, high = map(percent, report.interval)
    return f"Time ran out, and the effective score of all the mutants is between {low} and {high}"


def _asset(name: str) -> str:
    return files("gamma_html").joinpath("assets").joinpath(name).read_text(encoding="utf-8")


def _template() -> Template:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        counted=counted,
        percent=percent,
        printable=printable,
        grouped="{:,}".format,
        split_at_code=split_at_code,
    )
    return environment.from_string(_asset("page.html.jinja"))


def _policy(style: str, script: str) -> str:
    """Allows our own style and script, and no request of any kind."""
    return (
        f"default-src 'none'; style-src {_hashed(style)}; script-src {_hashed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


_TEMPLATE = _template()
