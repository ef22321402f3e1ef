"""What to change when tests fail with no mutant. The cheapest remedies come first."""

from collections.abc import Callable, Sequence

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import some_of
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.baseline.failures import (
    Failure,
    UnmutatedRun,
    record_failures,
    red_baseline,
    run_alone,
    run_unmutated,
)
from gamma_framework.rust.baseline.sampling import Sampler
from gamma_framework.rust.baseline.suites import SuiteCollector
from gamma_framework.rust.baseline.users_run import failing_under_cargo
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.instrument.build import InstrumentedBuild
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop
from gamma_framework.rust.instrument.differences import Difference

RunnerFor = Callable[[BuildOutput | None], tuple[Sampler, Sequence[RunnableSuite]]]


class Remedies:
    def __init__(
        self,
        loop: CompileLoop,
        collector: SuiteCollector,
        builder: Builder,
        runners: Runners,
    ) -> None:
        self._loop, self._collector = loop, collector
        self._builder, self._runners = builder, runners
        self._lacks_examples = collector.judging_tests.has_examples
        self._tried_without_guards: set[CaseId] = set()

    def after(
        self, run: UnmutatedRun, sampler: Sampler, runner_for: RunnerFor
    ) -> InstrumentedBuild | None:
        """Applies one, and gives the new build if there is one. Raises if a test is to blame."""
        loop, driver = self._loop, self._collector.driver
        output = b"".join(failure.evidence.output for failure in run.failures)
        if loop.leave_evaluated_unguarded(output.decode(errors="replace")):
            return loop.build()
        if sum(map(sampler.grant_need, run.failed_runs)):
            return None
        if driver.build_skipped_packages():
            return loop.build()
        if self._lacks_examples:
            driver.build_examples()
            self._lacks_examples = False
            return None
        cases = {failure.case for failure in run.failures}
        if not self._tried_without_guards >= cases:
            self._tried_without_guards |= cases
            if self._leave_out_readers(run, runner_for) or self._try_original(run, runner_for):
                return loop.build()
        # A guard shifts columns and takes room on the stack, and a test can see both.
        sites = {site for sample in run.failed_runs for site in sample.sites}
        if not (
            loop.keep_only_copies(sites) or loop.stop_recording() or loop.leave_unguarded(sites)
        ):
            self._leave_out(run.failures, "it fails on instrumented code")
        return loop.build()

    def _leave_out_readers(self, run: UnmutatedRun, runner_for: RunnerFor) -> bool:
        """For the tests that pass once the files are as written, though they still run guards."""
        runnables = list(dict.fromkeys(sample.runnable for sample in run.failed_runs))
        with self._loop.original_files():
            alone = run_alone(runner_for(None)[0], runnables, run.failed_alone)
        passed = {sample.case for sample in alone if sample.passed}
        if readers := [failure for failure in run.failures if failure.case in passed]:
            self._leave_out(readers, "it reads the source, which has guards")
            self._tried_without_guards.clear()
        return bool(readers)

    def _try_original(self, run: UnmutatedRun, runner_for: RunnerFor) -> bool:
        """Says whether any test fails with no guards. One that the user sees fail ends the run."""
        builder, (sampler, runnables) = self._builder, runner_for(self._loop.build_original())
        alone = run_alone(sampler, runnables, run.suspects)
        if alone and all(sample.passed for sample in alone):
            return False
        if not (failures := run_unmutated(sampler, runnables, run.suspects).failures):
            return False
        cases = [failure.case for failure in failures]
        # `cargo test` has no limits, and might never end.
        is_stopped = any(failure.evidence.stop for failure in failures)
        red = cases if is_stopped else failing_under_cargo(cases, runnables, builder, self._runners)
        if red:
            own = [failure for failure in failures if failure.case in red]
            raise red_baseline(own, builder.scope.artifacts, builder.advice_on_copy())
        builder.retry_without(Difference.NO_DEBUG_INFORMATION)
        self._leave_out(failures, "it fails in Gamma's build, though not under `cargo test`")
        self._tried_without_guards.clear()
        return True

    def _leave_out(self, failures: Sequence[Failure], why: str) -> None:
        left_out, cases = self._collector.left_out, [failure.case for failure in failures]
        if left_out.issuperset(cases):
            raise CampaignError(f"the harness cannot leave out {cases[0]}, and {why}")
        left_out.update(cases)
        record_failures(failures, True, self._builder.scope.artifacts)
        self._collector.warn(
            f"each mutant that no other test kills is built anew for {some_of([*map(str, cases)])}"
            f", since {why}; `-- --skip NAME` saves that time"
        )
