"""What `gamma run -h` prints. It fits a screen of 80 columns and 24 rows."""

SHORT_HELP = """\
Usage: gamma run [OPTIONS] [-- TEST_ARGS]
Plant mutants, and report those that no test notices.

  -p, --package NAME      Mutate this package
      --workspace         Mutate every package
      --file GLOB         Mutate only the files that match
      --since REF         Mutate only the lines changed since this git ref
      --mutators LIST     Names, families or @presets; `!` subtracts
      --mutant ID         Judge only this mutant, or this finding's mutants
      --only-survivors    Judge only the mutants that survived last time
      --features LIST     Cargo features to turn on
  -j, --jobs N            Tests to run at once (default: one for each core)
      --min-score PCT     Fail if the effective score is below this
      --dry-run           List the mutants, and build nothing
      --resume-testing    Continue an interrupted run

Examples:
  gamma run --file src/parser.rs         # one file
  gamma run --since main --min-score 80  # check a branch
  gamma run --only-survivors             # after you add tests

`gamma run --help` lists every option, and `gamma --help` every command.
"""
