"""An instrumented file, and what stands where in it."""

from bisect import bisect_right

from attrs import define, field, frozen

from gamma_framework.ground.model.infection import ProbeRule
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.trial import Activation
from gamma_framework.rust.instrument.constant_uses import Use
from gamma_framework.rust.instrument.guard_plan import Function, Site


@frozen
class Arm:
    mutant: Mutant | None
    """`None` for a control: an arm with no edit, which shows whether a test sees the layout."""
    function: Function
    activation: Activation
    span: Span
    host: Span
    """The code in the source that it stands for."""

    @property
    def is_isolated(self) -> bool:
        """Whether it is a copy of a piece of its function, or of all of it."""
        return self.activation.site == self.function.entry.number

    @property
    def is_whole_body(self) -> bool:
        return self.is_isolated and self.host == self.function.body.span


@define
class Rendered:
    """All spans here are in `text`, unless they are said to be in the source."""

    text: bytearray = field(factory=bytearray)
    arms: list[Arm] = field(factory=list)
    sites: list[tuple[Span, Site]] = field(factory=list)
    functions: list[tuple[Span, Function]] = field(factory=list)
    units: dict[Span, Span] = field(factory=dict)
    """Each outermost function or constant that has guards, by its span in the source."""
    unselected: list[tuple[Span, Span]] = field(factory=list)
    """Each function that is kept from the last schema, and its span in the source."""
    uses: list[tuple[Span, Use]] = field(factory=list)
    copied: list[tuple[int, int, int]] = field(factory=list)
    """Of each stretch of the source in `text`: its start here, and its start and end there."""
    cfg_markers: list[tuple[Span, tuple[str, ...]]] = field(factory=list)
    """Code that is compiled only if its conditions hold."""
    probe_rules: dict[str, ProbeRule] = field(factory=dict)
    """By mutant id, for each whose guard has a probe."""
    reached_at: dict[str, int] = field(factory=dict)
    """By mutant id, the site that shows its reach, where that is not the one that selects it."""
    unedited_copies: dict[str, Activation] = field(factory=dict)
    """By mutant id, the control that a test must pass for its kill to count."""
    traced: list[Function] = field(factory=list)
    """The functions whose probes are all in place."""

    def arm_at(self, span: Span) -> Arm | None:
        index = bisect_right(self.arms, span.start, key=lambda arm: arm.span.start) - 1
        return self.arms[index] if index >= 0 and self.arms[index].span.covers(span) else None

    def cfg_marker_at(self, span: Span) -> tuple[str, ...] | None:
        index = bisect_right(self.cfg_markers, span.start, key=lambda entry: entry[0].start) - 1
        found = index >= 0 and self.cfg_markers[index][0].covers(span)
        return self.cfg_markers[index][1] if found else None

    def source_span(self, span: Span) -> Span:
        """What Gamma added counts as the end of the source before it."""
        if arm := self.arm_at(span):
            return arm.host
        start, end = sorted(map(self._source_offset, (span.start, span.end)))
        return Span(start, end)

    def _source_offset(self, offset: int) -> int:
        index = bisect_right(self.copied, offset, key=lambda stretch: stretch[0]) - 1
        here, start, end = self.copied[max(index, 0)]
        return min(start + max(offset - here, 0), end)
