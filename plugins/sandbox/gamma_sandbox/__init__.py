"""Enforces a write policy on a process tree. It guards against accidents, not attackers.

`monitor` decides, on every host. It hears of a call from seccomp (`checker`), or from the
interposer, a library inside each process (`questions`).

On Linux, a containment backend uses `backend` in Gamma's process, and `starter` in the process that
starts the tests. That process runs without `site`, so this package imports only the standard
library.
"""
