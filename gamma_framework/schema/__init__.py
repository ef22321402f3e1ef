"""The schema: every mutant in one program, each behind a guard."""
