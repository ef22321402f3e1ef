"""A prover for survivors that compile to the original's code."""

from collections.abc import Mapping, Sequence

from gamma_framework.api import Context, Edit, Mutant, Plugin, Proof, Workbench


class Compiled:
    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        return None

    def prove_survivors(self, mutants: Sequence[Mutant], bench: Workbench) -> Mapping[str, Proof]:
        from gamma_compiled.survivors import equivalent

        proof = Proof("its function optimises to the same code as the original")
        return {
            mutant.id: proof
            for package in bench.packages
            for mutant in equivalent(
                package, [mutant for mutant in mutants if mutant.package == package.name], bench
            )
        }


PLUGIN = Plugin(
    Compiled,
    api=1,
    summary="Sets aside survivors that compile to the original's code",
    default=False,
)
