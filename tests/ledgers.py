"""Reads the ledger of a campaign, which may still be running, and changes nothing in it."""

import contextlib
import json
import sqlite3
import zlib


def ledger_path(subject):
    """`None` until it exists. A campaign writes its plan last, so it can then be resumed."""
    plans = subject.home.glob("cache/gamma/*/campaign.json")
    paths = (plan.with_name("ledger.sqlite") for plan in plans)
    return next((path for path in paths if path.exists()), None)


def stored_outcomes(subject) -> list[str]:
    """One for each mutant that has a verdict. A withdrawn kill has none."""
    last = {record[1]: record[2] for record in _records(subject, "verdict")}
    return [outcome for outcome in last.values() if outcome != "pending"]


def stored_notes(subject) -> list[str]:
    return [note for record in _records(subject, "marks")[-1:] for note in record[-1]]


def _records(subject, kind):
    if not (path := ledger_path(subject)):
        return []
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            batches = database.execute("SELECT records FROM batches ORDER BY rowid").fetchall()
    except sqlite3.OperationalError:
        # The campaign may have ended, or replaced its ledger, since the path was found.
        return []
    records = (own for (batch,) in batches for own in json.loads(zlib.decompress(batch))[1:])
    return [record for record in records if record[0] == kind]
