"""What a plugin's tests may import besides `gamma_framework.api`.

There is one `check_` function for each kind of plugin. It takes the `api.Plugin`, needs no test
framework, and raises an `AssertionError` that names the broken rule and what to do about it.
Each first checks the API version, the summary, `preload`, the options class and the protocol.
"""

from gamma_framework.testing.analyses import check_analysis
from gamma_framework.testing.commands import check_command, run_command
from gamma_framework.testing.containment import check_containment
from gamma_framework.testing.executors import check_executor
from gamma_framework.testing.harnesses import check_harness
from gamma_framework.testing.mutators import check_mutators
from gamma_framework.testing.provers import check_prover
from gamma_framework.testing.reports import sample_report, sample_result
from gamma_framework.testing.sinks import check_sink
from gamma_framework.testing.snippets import Snippet, check_examples, mutations, prove

__all__ = [
    "Snippet",
    "check_analysis",
    "check_command",
    "check_containment",
    "check_examples",
    "check_executor",
    "check_harness",
    "check_mutators",
    "check_prover",
    "check_sink",
    "mutations",
    "prove",
    "run_command",
    "sample_report",
    "sample_result",
]
