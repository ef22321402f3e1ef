"""The conformance check of `gamma.containment`."""

import tempfile
from pathlib import Path

from gamma_framework.api import Containment, Plugin, Support
from gamma_framework.testing.rules import factory, pickled, require, unfailing


def check_containment(plugin: Plugin[Containment], *, options: object = None) -> Support:
    """Checks a `gamma.containment` plugin, and raises `AssertionError` at the first broken rule.

    The backend must pickle, and `probe` must say what it guarantees or why it is unavailable.
    **If the `Support` that this returns is not `available`, nothing more was checked**, so skip
    or fail the test with its `detail`. Otherwise the backend holds real processes:

    - arguments, environment, folder, output, inherited descriptors and exit codes get through;
    - a missing program raises `OSError`, and several threads can spawn at once;
    - `usage` and `members` count descendants, and `close` ends them and no other tree;
    - a tree ends when the process that spawned it is killed, for which the backend's class must
      be importable by another interpreter;
    - if it is `sealed`, an orphan in a new session ends too;
    - if its `memory` is `kernel`, a tree that passes its ceiling is `exhausted`;
    - if it names what protects `files`, a tree changes only what its `WritePolicy` allows, and
      `close` reports what was created, changed and refused.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    backend = factory(plugin, Containment, options)()
    with unfailing("`probe`", "on a host that it cannot use, say that it is not `available`"):
        support = backend.probe()
    require(isinstance(support, Support), f"`probe` gives {support!r}", "return `api.Support`")
    require(support.detail.strip(), "`probe` gives no detail", "say what it guarantees, or why not")
    pickled(backend, "the backend")
    try:
        if support.available:
            from gamma_framework.testing.trees import Yard

            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                Yard.at(Path(folder), backend, support).check()
    finally:
        with unfailing("the backend's `close`", "it is called even if nothing was spawned"):
            backend.close()
    return support
