"""A build whose trials hold up their worker. Workers import it too."""

import os
import threading
from pathlib import Path

import psutil

from gamma_framework.api import Activation, Evidence, Launch, Support, Trial


def trial(action, marker=""):
    """With a `marker`, only the first attempt acts."""
    return Trial(Launch((action, str(marker)), ".", {}), activation=Activation(0, 0, 1))


class RemoteBuild:
    digests = ()

    def unpack(self, store, folder):
        return RemoteRunner()


class RemoteRunner:
    support = Support(available=True, detail="", sealed=True)

    def __init__(self):
        self.cancelled = threading.Event()

    def run(self, trials):
        for action, marker in (each.launch.argv for each in trials):
            if marker and Path(marker).exists():
                continue
            if marker:
                Path(marker).write_text(str(os.getpid()))
            if action == "freeze":
                psutil.Process().suspend()
            elif action == "block":
                self.cancelled.wait()
        return [Evidence(0, output=str(os.getpid()).encode()) for _ in trials]

    def cancel(self):
        self.cancelled.set()

    def close(self):
        pass
