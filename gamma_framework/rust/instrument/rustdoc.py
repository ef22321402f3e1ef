"""Asks rustdoc for the doctests of a finished build.

Only it knows them all: documentation may come from any file, by way of any macro, under any `cfg`.
"""

import json
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Launch
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.instrument.doctests import DoctestCode

_SECONDS = 3600


def rustdoc_launches(
    driver: Driver, packages: Collection[str], folder: Path, test_args: Sequence[str] = ()
) -> dict[str, Launch]:
    """By package, how `cargo test` runs its doctests. The records go in `folder`."""
    if not packages:
        return {}
    # Cargo gives rustdoc no runner.
    recorder = evolve(driver.recorder("record-0", folder), setup=evolve(driver.setup, runner=()))
    cargo = driver.cargo("test", "--doc", *driver.recipe.arguments, "--", *test_args)
    done = driver.run(cargo.with_env(RUSTDOC=recorder.program), _SECONDS, None)
    done.checked("Cargo cannot start rustdoc")
    rustdoc = str(driver.wrapper.with_stem("gamma-rustdoc"))
    return {
        package: evolve(launch, argv=(rustdoc, *launch.argv))
        for launch in recorder.launches().values()
        if (package := launch.env.get("CARGO_PKG_NAME", "")) in packages
    }


def extracted_doctests(
    driver: Driver, packages: Collection[str], with_ignored: bool
) -> list[tuple[str, DoctestCode]] | None:
    """Each with the file that rustdoc names for it. `None` if rustdoc does not give them all."""
    try:
        with tempfile.TemporaryDirectory(dir=driver.target_dir) as folder:
            launches = rustdoc_launches(driver, packages, Path(folder))
    except CampaignError:
        return None
    found = [_extracted(driver, with_ignored, launch) for launch in launches.values()]
    return None if None in found else [doctest for own in found for doctest in own or ()]


def _extracted(
    driver: Driver, with_ignored: bool, rustdoc: Launch
) -> list[tuple[str, DoctestCode]] | None:
    """The option is unstable and compiles no doctest. Without it, only their number is known."""
    extracting = rustdoc.extended("-Zunstable-options", "--output-format=doctest")
    done = driver.run(extracting.with_env(RUSTC_BOOTSTRAP="1"), _SECONDS, None)
    try:
        # A proc macro may have printed something first.
        listed = json.loads(done.stdout[done.stdout.rindex('{"format_version"') :])["doctests"]
        return [
            (
                Path(doctest["file"]).as_posix(),
                DoctestCode(doctest["original_code"].encode(), attributes["compile_fail"]),
            )
            for doctest in listed
            if (attributes := doctest["doctest_attributes"])["ignore"] != "All" or with_ignored
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        listing = driver.run(rustdoc.extended("--test-args=--list"), _SECONDS, None)
        return [] if listing.status == 0 and "(line " not in listing.stdout else None
