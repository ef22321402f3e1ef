"""Every relative link in the Markdown files leads somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PLACES = ("*.md", "docs/*.md", "contrib/*/*.md", "plugins/*/*.md")
PAGES = sorted(page.relative_to(ROOT).as_posix() for place in PLACES for page in ROOT.glob(place))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links(page):
    spans = (span for token in tokens(page) for span in token.children or ())
    return filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans))


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, page):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    return target.exists() and (not url.fragment or unquote(url.fragment) in anchors(target))


@pytest.mark.parametrize("name", PAGES)
def test_links_and_anchors_resolve(name):
    page = ROOT / name
    assert [link for link in links(page) if not resolves(link, page)] == []
