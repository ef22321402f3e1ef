"""Reads the ledger of a campaign, which may still be running, and changes nothing in it."""

import contextlib
import json
import sqlite3


def ledger_path(subject):
    """`None` until it exists. A campaign writes its plan last, so it can then be resumed."""
    plans = subject.home.glob("cache/gamma/*/campaign.json")
    paths = (plan.with_name("ledger.sqlite") for plan in plans)
    return next((path for path in paths if path.exists()), None)


def stored_outcomes(subject) -> list[str]:
    """One for each mutant that has a verdict. A withdrawn kill has none."""
    last = dict(_rows(subject, "SELECT mutant, outcome FROM verdicts ORDER BY rowid"))
    return [outcome for outcome in last.values() if outcome != "pending"]


def stored_notes(subject) -> list[str]:
    stored = _rows(subject, "SELECT content FROM marks ORDER BY rowid DESC LIMIT 1")
    return [note for (content,) in stored for note in json.loads(content)[-1]]


def _rows(subject, query):
    if not (path := ledger_path(subject)):
        return []
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(query).fetchall()
    except sqlite3.OperationalError:
        # The campaign may have ended, or replaced its ledger, since the path was found.
        return []
