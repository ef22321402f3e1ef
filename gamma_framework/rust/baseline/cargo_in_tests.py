"""Keeps apart the tests that run Cargo, which would build two mutants into one folder."""

from gamma_framework.judging.conditions import Company
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger


def watch_for_cargo(ledger: Ledger) -> None:
    def watch(entry: Entry) -> None:
        if any(name.endswith(".cargo-lock") for name in entry.evidence.usage.writes.shared):
            for test in entry.tests:
                ledger.tests.move(test, Company.APART, "")
            ledger.note(
                f"{entry.suite} runs Cargo, which is slow for each mutant that it reaches; "
                "`--exclude-test` leaves a target out"
            )

    ledger.on_entry.append(watch)
