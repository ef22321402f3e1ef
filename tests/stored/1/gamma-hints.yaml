# Written by `gamma hints`. It orders the tests of a run, and never decides a verdict.
# file > function > [package, suite, test, the mutants that it killed]
format: gamma-hints
version: 1
files:
  "src/lib.rs":

    "Tally::add":
    - ["subject", "lib", "adds", "cb097b727975 dff97a430d5c e5430b1584a1"]

# End of hints.
