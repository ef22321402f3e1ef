"""Runs trials on this machine. A thread for each job is enough, since it mostly waits."""

from concurrent.futures import Future, ThreadPoolExecutor

from gamma_framework.api import Evidence, Plugin, Runner, Trial


class LocalExecutor:
    def start(self, runner: Runner, jobs: int) -> int:
        self._runner = runner
        self._threads = ThreadPoolExecutor(jobs, thread_name_prefix="trial")
        return jobs

    def submit(self, trial: Trial) -> Future[Evidence]:
        return self._threads.submit(self._runner.run, trial)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)


PLUGIN = Plugin(LocalExecutor, api=1, summary="Runs trials on this machine")
