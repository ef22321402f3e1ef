"""Everything that a plugin may import."""

from gamma_framework.api.calls import MethodCall, method_call
from gamma_framework.api.containment import Containment, Support, Tree
from gamma_framework.api.executors import Executor, Outpost, RemoteExecutor, Runner, Shipment
from gamma_framework.api.harnesses import Build, Harness, Recorder, RetryingHarness
from gamma_framework.api.mutators import (
    Context,
    Edit,
    Family,
    Mutate,
    Mutator,
    Preset,
    delete,
    mutator,
    prepend,
    replace,
    swap_operator,
)
from gamma_framework.api.plugin import API_VERSION, Plugin
from gamma_framework.api.provers import BuildProver, Proof, Prover, Workbench
from gamma_framework.api.sinks import LiveSink, Presentation, Sink, When
from gamma_framework.api.threads import ThreadLimit, libtest_thread_limit
from gamma_framework.model.errors import CampaignError, GammaError, UsageError
from gamma_framework.model.events import (
    Caution,
    Ended,
    Event,
    Finished,
    Judged,
    Listener,
    Progress,
    Relayed,
    Status,
)
from gamma_framework.model.mutant import Confidence, Mutant, SkippedCode, Suppression
from gamma_framework.model.project import Dependency, Package, Target
from gamma_framework.model.report import Cost, Ledger, Report, Run, Slice, Stamp, Statistics
from gamma_framework.model.score import Score, percent
from gamma_framework.model.suite import Binary, CaseId, Facts, Resource, Suite
from gamma_framework.model.text import Position, Span, counted, printable
from gamma_framework.model.trial import (
    Activation,
    Completed,
    Evidence,
    Expected,
    Launch,
    Limits,
    Need,
    Purpose,
    Stop,
    Trial,
    Usage,
)
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.model.writes import WritePolicy, Writes
from gamma_framework.report.encoding import encode_report
from gamma_framework.syntax.expressions import (
    Literal,
    gives_value,
    is_returned,
    literal,
    operator,
    stepped,
    unparenthesized,
)
from gamma_framework.syntax.facts import PackageFacts
from gamma_framework.syntax.lines import Lines
from gamma_framework.syntax.precedence import negated
from gamma_framework.syntax.tokens import tokens
from gamma_framework.syntax.tree import Node, parse_expression
from gamma_framework.syntax.types import Origin, Type

__all__ = [
    "API_VERSION",
    "Activation",
    "Binary",
    "Build",
    "BuildProver",
    "CampaignError",
    "CaseId",
    "Caution",
    "Completed",
    "Confidence",
    "Containment",
    "Context",
    "Cost",
    "Dependency",
    "Edit",
    "Ended",
    "Event",
    "Evidence",
    "Executor",
    "Expected",
    "Facts",
    "Family",
    "Finished",
    "GammaError",
    "Harness",
    "Judged",
    "Launch",
    "Ledger",
    "Limits",
    "Lines",
    "Listener",
    "Literal",
    "LiveSink",
    "MethodCall",
    "Mutant",
    "Mutate",
    "Mutator",
    "Need",
    "Node",
    "Origin",
    "Outcome",
    "Outpost",
    "Package",
    "PackageFacts",
    "Plugin",
    "Position",
    "Presentation",
    "Preset",
    "Progress",
    "Proof",
    "Prover",
    "Purpose",
    "Recorder",
    "Relayed",
    "RemoteExecutor",
    "Report",
    "Resource",
    "Result",
    "RetryingHarness",
    "Run",
    "Runner",
    "Score",
    "Shipment",
    "Sink",
    "SkippedCode",
    "Slice",
    "Span",
    "Stamp",
    "Statistics",
    "Status",
    "Stop",
    "Suite",
    "Support",
    "Suppression",
    "Target",
    "ThreadLimit",
    "Tree",
    "Trial",
    "Type",
    "Usage",
    "UsageError",
    "Verdict",
    "When",
    "Workbench",
    "WritePolicy",
    "Writes",
    "counted",
    "delete",
    "encode_report",
    "gives_value",
    "is_returned",
    "libtest_thread_limit",
    "literal",
    "method_call",
    "mutator",
    "negated",
    "operator",
    "parse_expression",
    "percent",
    "prepend",
    "printable",
    "replace",
    "stepped",
    "swap_operator",
    "tokens",
    "unparenthesized",
]
