"""What the families of this distribution have in common."""

from gamma_framework.api import Family, Mutator, Plugin, Preset


def family(summary: str, *mutators: Mutator, presets: tuple[Preset, ...] = ()) -> Plugin[Family]:
    names = tuple(each.name for each in mutators)
    semantics = Preset("semantics", "Misused library calls.", names)
    return Plugin(lambda: Family(mutators, (semantics, *presets)), api=1, summary=summary)


def example(template: str, before: str, *after: str) -> dict[str, list[str]]:
    """One example: `template` with its `@` filled in, before the edit and after each."""
    return {template.replace("@", before): [template.replace("@", each) for each in after]}
