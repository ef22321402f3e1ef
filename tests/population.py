"""Discovery on source text, with no Cargo."""

from functools import cache

from gamma_framework.ground.registry.catalogue import Catalogue
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.syntax.cfg import Cfg
from gamma_framework.ground.syntax.facts import PackageFacts
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.discovery.modules import SourceFile
from gamma_framework.rust.discovery.mutate import MutantGenerator
from gamma_framework.rust.discovery.policy import Policy, read_directives


@cache
def catalogue():
    return Catalogue.load(Registry({}))


def mutants_of(source, selectors="all", cfg=None):
    root = parse(source.encode())
    policy = Policy(read_directives("src/lib.rs", root, Cfg(), catalogue()), ())
    file = SourceFile("src/lib.rs", "subject", "2021", root, (), policy, False)
    generator = MutantGenerator(catalogue().select([selectors]), {}, macros=catalogue().macros)
    return generator.apply(file, cfg or Cfg(), PackageFacts([root])).mutants
