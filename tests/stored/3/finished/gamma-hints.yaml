# Written by `gamma hints`. It orders the tests of a run, and never decides a verdict.
# file > function > [package, suite, test, the mutants that it killed]
format: gamma-hints
version: 1
files:
  "src/lib.rs":

    "LIMIT":
    - ["subject", "lib", "adds", "ccaa3356b932"]

    "add":
    - ["subject", "lib", "adds", "e0e518bc3cb4"]

    "late":
    - ["subject", "lib", "waits", "f4d07535b339"]

    "logged":
    - ["subject", "lib", "writes", "9d2a2af27025"]

    "next":
    - ["subject", "lib", "adds", "e960d7a6ef5b"]

# End of hints.
