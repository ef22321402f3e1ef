"""An append-only file of records, each with its own checksum."""

import contextlib
import json
import os
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gamma_framework.ground.model.errors import CampaignError

# A record is safe from `kill -9` once written. Only a power cut can cost this much.
_SYNC_SECONDS = 1.0


class Journal:
    """A torn or damaged line costs only itself."""

    def __init__(self, path: Path, salt: int) -> None:
        """`salt` ties the records to one campaign."""
        self._path = path
        self._salt = salt
        self._file = path.open("a+b", buffering=0)
        self._synced = time.monotonic()

    def records(self) -> Iterator[Any]:
        self._file.seek(0)
        for line in self._file.read().split(b"\n"):
            checksum, _, body = line.partition(b" ")
            if body and checksum == self._checksum(body):
                yield json.loads(body)

    def append(self, record: object) -> None:
        body = json.dumps(record, separators=(",", ":")).encode()
        # The line break comes first, so that a torn line cannot spoil the one after it.
        line = b"\n" + self._checksum(body) + b" " + body
        try:
            while line:
                line = line[self._file.write(line) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise CampaignError(
                f"cannot write {self._path}: {error.strerror}",
                help="the verdicts so far are kept; go on with `gamma run --resume-testing`",
            ) from None

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())
        self._file.close()

    def _checksum(self, body: bytes) -> bytes:
        return b"%08x" % zlib.crc32(body, self._salt)
