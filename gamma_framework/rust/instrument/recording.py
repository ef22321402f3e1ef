"""What a build needs in order to record what its trials rest on, and what it has read itself."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.writes import Writes
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.instrument.functions import Patch

BUILD_READS = "gamma-reads.json"
"""In the target folder. Cargo does not repeat what is up to date, so earlier builds' reads stay."""
_Read = tuple[str, str, str]


@define
class Recording:
    markers: Mapping[str, tuple[bytes, Sequence[Patch]]]
    """By file: its text, and the patches with which each of its functions says that it runs."""
    begin: Callable[[], None]
    """Makes every later trial record its reads."""
    on_baseline: Callable[[Writes], None]
    is_complete: bool = True
    driver: Driver | None = None
    build_reads: set[_Read] = Factory(set)

    def open(self, driver: Driver, roots: Iterable[Path]) -> None:
        """`roots` are those of the workspace's crates, which are built again if need be."""
        self.driver = driver
        self.begin()
        try:
            self.build_reads |= {
                *map(tuple, json.loads((driver.target_dir / BUILD_READS).read_bytes()))
            }
        except (OSError, ValueError):
            for root in filter(Path.is_file, roots):
                os.utime(root)

    def on_build(self, writes: Writes) -> None:
        assert self.driver
        file, made = self.driver.target_dir / BUILD_READS, writes.created
        if writes.read is None:
            self.is_complete = False
            file.unlink(missing_ok=True)
        elif self.is_complete:
            # Cargo itself looks at every file, to see what it has to build.
            own = (
                r for r in writes.read if r[1] not in ("cargo", "rustup") or r[2].endswith(".toml")
            )
            self.build_reads.update(read for read in own if not read[2].startswith(made))
            write_atomically(file, json.dumps(sorted(self.build_reads)).encode())

    def patches(self, texts: Mapping[str, bytes]) -> dict[str, Sequence[Patch]]:
        # A file may have been saved again since it was read.
        self.is_complete &= all(texts.get(file) == text for file, (text, _) in self.markers.items())
        return {file: own for file, (_, own) in self.markers.items()} if self.is_complete else {}
