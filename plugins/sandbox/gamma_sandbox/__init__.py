"""Enforces a write policy on a process tree in Linux. It guards against accidents, not attackers.

A containment backend uses `backend` in Gamma's process, and `starter` in the process that starts
the tests. That process runs without `site`, so this package imports only the standard library.
"""
