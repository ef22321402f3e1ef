"""All installed mutators, and the selectors that name them."""

from collections.abc import Mapping, Sequence

from attrs import frozen

from gamma_framework.api import Family, Mutator, Preset
from gamma_framework.ground.model.errors import UsageError, suggestion
from gamma_framework.ground.registry.plugins import MUTATORS, Registry, require


@frozen
class Choice:
    mutator: Mutator
    optimistic: bool
    """Whether its noisy edits are wanted too, as they are unless `@default` chose it."""


class Catalogue:
    def __init__(self, families: Mapping[str, Family]) -> None:
        """`families` are keyed by a description of where each comes from."""
        owners: dict[str, str] = {}
        self.mutators: dict[str, Mutator] = {}
        for owner, family in families.items():
            for mutator in family.mutators:
                if mutator.name in owners:
                    both = f"the {owners[mutator.name]} and the {owner}"
                    raise UsageError(f"{both} both define `{mutator.name}`", help="uninstall one")
                owners[mutator.name] = owner
                self.mutators[mutator.name] = mutator
        syntaxes = [syntax for family in families.values() for syntax in family.macros]
        self.macros = {name: syntax for syntax in syntaxes for name in syntax.names}
        self._groups: dict[str, list[str]] = {"all": list(self.mutators)}
        for name, mutator in self.mutators.items():
            for word in {name, name.partition(".")[0], *map(str.upper, mutator.aliases)}:
                self._groups.setdefault(word, []).append(name)
        self.presets: dict[str, Preset] = {}
        for preset in (*self._own_presets(), *(p for f in families.values() for p in f.presets)):
            self._add(preset)

    @classmethod
    def load(cls, registry: Registry) -> "Catalogue":
        entries = require(MUTATORS).values()
        return cls({str(entry): registry.create(MUTATORS, entry.name) for entry in entries})

    def _own_presets(self) -> list[Preset]:
        usual = tuple(name for name, mutator in self.mutators.items() if mutator.default)
        others = tuple(name for name in self.mutators if name not in usual)
        return [
            Preset("default", "What runs unless you choose", usual),
            Preset("pedantic", "What the default leaves out as too noisy", others),
            Preset("all", "Every mutator, noisy forms included", ("all",)),
            Preset("extreme", "Another name for @all", ("all",)),
        ]

    def _add(self, preset: Preset) -> None:
        # A preset may name a family that is not installed.
        members = {name for word in preset.members for name in self._groups.get(word, ())}
        first = self.presets.get(preset.name, Preset(preset.name, preset.description, ()))
        ordered = tuple(name for name in self.mutators if name in members or name in first.members)
        self.presets[preset.name] = Preset(preset.name, first.description, ordered)
        self._groups[f"@{preset.name}"] = list(ordered)

    def knows(self, word: str) -> bool:
        return word in self._groups or word.upper() in self._groups

    def expand(self, word: str) -> list[str]:
        """The mutators that a name, family, alias or `@preset` stands for."""
        if not self.knows(word):
            hint = suggestion(word, self._groups) or "`gamma list mutators` shows them all"
            raise UsageError(f"unknown mutator `{word}`", help=hint)
        return self._groups[word if word in self._groups else word.upper()]

    def select(self, selectors: Sequence[str], start: str = "@default") -> list[Choice]:
        """Applies selectors from left to right. A leading subtraction is from `start`."""
        words = [word.strip() for word in ",".join(selectors).split(",") if word.strip()]
        if not words or words[0].startswith("!"):
            words.insert(0, start)
        chosen: dict[str, bool] = {}
        for word in words:
            for name in self.expand(word.removeprefix("!").strip()):
                if word.startswith("!"):
                    chosen.pop(name, None)
                else:
                    chosen[name] = chosen.get(name, False) or word != "@default"
        return [
            Choice(self.mutators[name], chosen[name]) for name in self.mutators if name in chosen
        ]
