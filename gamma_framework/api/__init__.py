"""Everything that a plugin may import."""

from gamma_framework.api.analyses import Analysis
from gamma_framework.api.arguments import check_range, structure
from gamma_framework.api.calls import MethodCall, method_call
from gamma_framework.api.commands import (
    CommandContext,
    DiscoveredMutants,
    FolderCopy,
    MutatorCatalogue,
    PastOutcome,
    Rejudged,
    RunHistory,
    Subcommand,
)
from gamma_framework.api.containment import Containment, Support, Tree
from gamma_framework.api.executors import (
    Executor,
    RemoteBuild,
    RemoteExecutor,
    RemoteRunner,
    Runner,
)
from gamma_framework.api.harnesses import Build, Harness, Recorder, RetryingHarness
from gamma_framework.api.macros import MacroPart, MacroSyntax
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
from gamma_framework.api.printing import print_lines, print_table, warn
from gamma_framework.api.provers import BuildProver, Proof, Prover, Workbench
from gamma_framework.api.sinks import LiveSink, Presentation, Sink, When, WholeProjectSink
from gamma_framework.api.source import SourceDirective, find_directives, parse_source, unified_diff
from gamma_framework.api.threads import ThreadLimit, requested_thread_limit
from gamma_framework.ground.model.errors import (
    CampaignError,
    GammaError,
    NotAReportError,
    UsageError,
)
from gamma_framework.ground.model.events import (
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
from gamma_framework.ground.model.finding import CasePlace, Finding, finding_id
from gamma_framework.ground.model.lookup import find_finding, is_finding_id
from gamma_framework.ground.model.mutant import (
    Confidence,
    MacroCode,
    Mutant,
    MutantKind,
    SkippedCode,
    Suppression,
)
from gamma_framework.ground.model.project import Dependency, Package, Project, Target
from gamma_framework.ground.model.report import (
    Cost,
    Estimate,
    Ledger,
    Report,
    Run,
    Slice,
    Stamp,
    Statistics,
)
from gamma_framework.ground.model.score import Score, percent
from gamma_framework.ground.model.suite import Binary, CaseId, Facts, Resource, Suite
from gamma_framework.ground.model.text import Position, Span, counted, printable
from gamma_framework.ground.model.trial import (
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
from gamma_framework.ground.model.verdict import Effects, Outcome, Result, Verdict
from gamma_framework.ground.model.writes import WritePolicy, Writes
from gamma_framework.ground.syntax.expressions import (
    Literal,
    gives_value,
    is_returned,
    literal,
    operator,
    stepped,
    unparenthesized,
)
from gamma_framework.ground.syntax.facts import PackageFacts
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.precedence import negated
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse_expression
from gamma_framework.ground.syntax.types import Origin, Type
from gamma_framework.results.encoding import encode_report

# The names that these had in the first release.
Outpost = RemoteRunner
Shipment = RemoteBuild

__all__ = [
    "API_VERSION",
    "Activation",
    "Analysis",
    "Binary",
    "Build",
    "BuildProver",
    "CampaignError",
    "CaseId",
    "CasePlace",
    "Caution",
    "CommandContext",
    "Completed",
    "Confidence",
    "Containment",
    "Context",
    "Cost",
    "Dependency",
    "DiscoveredMutants",
    "Edit",
    "Effects",
    "Ended",
    "Estimate",
    "Event",
    "Evidence",
    "Executor",
    "Expected",
    "Facts",
    "Family",
    "Finding",
    "Finished",
    "FolderCopy",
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
    "MacroCode",
    "MacroPart",
    "MacroSyntax",
    "MethodCall",
    "Mutant",
    "MutantKind",
    "Mutate",
    "Mutator",
    "MutatorCatalogue",
    "Need",
    "Node",
    "NotAReportError",
    "Origin",
    "Outcome",
    "Outpost",
    "Package",
    "PackageFacts",
    "PastOutcome",
    "Plugin",
    "Position",
    "Presentation",
    "Preset",
    "Progress",
    "Project",
    "Proof",
    "Prover",
    "Purpose",
    "Recorder",
    "Rejudged",
    "Relayed",
    "RemoteBuild",
    "RemoteExecutor",
    "RemoteRunner",
    "Report",
    "Resource",
    "Result",
    "RetryingHarness",
    "Run",
    "RunHistory",
    "Runner",
    "Score",
    "Shipment",
    "Sink",
    "SkippedCode",
    "Slice",
    "SourceDirective",
    "Span",
    "Stamp",
    "Statistics",
    "Status",
    "Stop",
    "Subcommand",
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
    "WholeProjectSink",
    "Workbench",
    "WritePolicy",
    "Writes",
    "check_range",
    "counted",
    "delete",
    "encode_report",
    "find_directives",
    "find_finding",
    "finding_id",
    "gives_value",
    "is_finding_id",
    "is_returned",
    "literal",
    "method_call",
    "mutator",
    "negated",
    "operator",
    "parse_expression",
    "parse_source",
    "percent",
    "prepend",
    "print_lines",
    "print_table",
    "printable",
    "replace",
    "requested_thread_limit",
    "stepped",
    "structure",
    "swap_operator",
    "tokens",
    "unified_diff",
    "unparenthesized",
    "warn",
]
