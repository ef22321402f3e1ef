"""Gives Cargo and the rustc wrapper their settings, in ways that no other Cargo inherits.

A build script or a test may start a Cargo of its own, with the environment that it was given. So
Cargo's settings go on its command line, and the wrapper ignores its own outside Gamma's build.
"""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.host.links import is_link
from gamma_framework.ground.model.trial import Launch
from gamma_framework.judging.process import environment
from gamma_framework.rust.cargo.arguments import config
from gamma_framework.rust.cargo.metadata import cargo
from gamma_framework.rust.cargo.recipe import Recipe
from gamma_framework.rust.cargo.runner import RunnerSetup
from gamma_framework.rust.cargo.toolchain import Toolchain

# The commands that run build scripts. Any other program gets Cargo's settings as variables.
_BUILDS = frozenset({"bench", "build", "check", "doc", "run", "rustc", "rustdoc", "test"})
_BUILD_FOLDER, _TARGET_FOLDER = "CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR"


@frozen
class Invocation:
    root: Path
    target_dir: Path
    toolchain: Toolchain
    setup: RunnerSetup
    wrapper: Path
    recipe: Recipe

    @property
    def cwd(self) -> Path:
        """The folder to run Cargo in, or its nearest parent that is a real folder of the copy."""
        folder = self.root / self.recipe.folder
        return next(p for p in (folder, *folder.parents) if p.is_dir() and p.resolve() == p)

    @property
    def unguarded_notes(self) -> Path:
        return self.target_dir / "unguarded"

    def launch(self, arguments: Sequence[str], spared: Mapping[str, str]) -> Launch:
        """`spared` are the targets that the wrapper need not compile, by package."""
        recipe, target = self.recipe, str(self.target_dir)
        env = {
            **environment.of_user(),
            **recipe.variables,
            **self._for_any_cargo(),
            "PWD": str(self.cwd),
            "RUSTC_WRAPPER": str(self.wrapper),
            environment.OWN_BUILD: target,
            environment.PROFILE: recipe.profile_folder,
            environment.INCREMENTAL: recipe.incremental,
            **({} if recipe.debug_information else {environment.NO_DEBUG: "1"}),
            **({environment.OPTIMISING: "1"} if recipe.optimised else {}),
            **({environment.USER_WRAPPER: own} if (own := self.toolchain.wrapper) else {}),
            **{environment.SPARED + spec: targets for spec, targets in spared.items()},
        }
        if self.setup.has_target_folder:
            # Without this, another Cargo would put guarded code in the user's folder.
            env[_TARGET_FOLDER] = target
        if self.setup.has_build_folder:
            # A build script that is given this folder would wait for the lock on it.
            env[environment.FOR_TESTS + _BUILD_FOLDER] = target
            # Given two paths to one folder, Cargo would wait for its own lock.
            env[environment.FOR_TESTS + _TARGET_FOLDER] = target
        settings = {
            "build.rustc": self.toolchain.rustc,
            "build.rustdoc": self._rustdoc,
            "build.build-dir": target,
            "build.target-dir": target,
        }
        # These variables of the user's would win over an argument, or name a folder of theirs.
        env |= {name: value for key, value in settings.items() if (name := _variable(key)) in env}
        quiet = {"build.warnings": "warn", "term.color": "never"}
        all_settings = {**settings, **quiet, **recipe.settings}
        if arguments and arguments[0] in _BUILDS:
            options = (config(key, value) for key, value in all_settings.items())
            return Launch((cargo(), arguments[0], *options, *arguments[1:]), str(self.cwd), env)
        for key, value in all_settings.items():
            name = _variable(key)
            env.setdefault(environment.FOR_TESTS + name, env.get(name, ""))
            env[name] = value if isinstance(value, str) else json.dumps(value)
        return Launch((cargo(), *arguments), str(self.cwd), env)

    def configure_other_cargos(self, above: Path) -> None:
        """For a Cargo that is started with no environment. `above` is a folder above the copy."""
        if is_link(folder := above / ".cargo"):
            return
        settings = {
            "build.rustc-wrapper": str(self.wrapper),
            "build.rustdoc": self._rustdoc,
            **{f"env.{name}": value for name, value in self._for_any_cargo().items()},
        }
        lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in settings.items())
        folder.mkdir(exist_ok=True)
        (folder / "config.toml").write_bytes(os.fsencode("".join(lines)))

    @property
    def _rustdoc(self) -> str:
        return str(self.wrapper.with_stem("gamma-rustdoc"))

    def _for_any_cargo(self) -> dict[str, str]:
        """What the wrapper needs in order to compile guarded code."""
        return {
            "GAMMA_TREE": str(self.root),
            "GAMMA_MEMBERS": " ".join(self.recipe.members),
            "GAMMA_CHECKOUT": str(self.recipe.checkout or ""),
            "GAMMA_RUSTC": self.toolchain.rustc,
            "GAMMA_RUSTDOC": self.setup.rustdoc,
            "GAMMA_TARGET": self.toolchain.target,
            "GAMMA_UNGUARDED": str(self.unguarded_notes),
        }


def _variable(key: str) -> str:
    """The variable that sets a key of Cargo's configuration."""
    special = {
        "build.rustc": "RUSTC",
        "build.rustdoc": "RUSTDOC",
        "build.target-dir": _TARGET_FOLDER,
    }
    return special.get(key, "CARGO_" + key.upper().replace(".", "_").replace("-", "_"))
