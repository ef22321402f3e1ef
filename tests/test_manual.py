"""The tutorial does what it says, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("contrib/*/README.md")])
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_tutorial_prints_what_it_shows(crate):
    demo = ROOT / "contrib/demo"
    files = [*demo.glob("Cargo.*"), *demo.glob("*/Cargo.toml"), *demo.glob("*/[st]*/*.rs")]
    subject = crate({path.relative_to(demo).as_posix(): path.read_bytes() for path in files})
    tests, shown = subject.root / "checkout/tests/cart.rs", []
    for language, text in BLOCK.findall((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        if language == "sh":
            printed = subject.gamma(*shlex.split(text)[1:]).stdout
        elif language == "rust":
            tests.write_text(f"{tests.read_text()}\n{text}")
        elif language == "text":
            assert text in printed
            shown.append(text)
    assert shown[-1] == "Summary: 76 mutants: 76 killed\n"


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "x", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []
