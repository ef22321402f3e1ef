"""What a package's source shows about its names and types."""

from collections.abc import Iterable

from gamma_framework.ground.syntax.inference import Inference
from gamma_framework.ground.syntax.members import TypeMembers
from gamma_framework.ground.syntax.names import ITEMS, STD_ROOTS, Names
from gamma_framework.ground.syntax.numbers import Kind, likely_kind
from gamma_framework.ground.syntax.resolution import Resolver
from gamma_framework.ground.syntax.spelling import spelled
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import UNKNOWN, Type


class PackageFacts:
    """Answers from one package's files, each worked out when it is first asked for.

    Macros are not expanded and other crates are not read. `None`, `False` and a type of
    unknown origin therefore mean "the source does not show it", and never "no".
    """

    def __init__(self, roots: Iterable[Node]) -> None:
        self._names = Names(roots)
        self._resolver = Resolver(self._names)
        self._members = TypeMembers(self._names, self._resolver)
        self._inference = Inference(self._names, self._resolver, self._members)

    def resolve(self, written: Node) -> Type:
        """The type that a type's syntax means in its place."""
        return self._resolver.type(written)

    def return_type(self, function: Node) -> Type:
        """What the body of a `function_item` evaluates to."""
        return self._inference.returned(function)

    def has_default(self, type_: Type) -> bool:
        """Whether a derive, an impl, a bound or the standard library gives it `Default`."""
        return self._members.has_default(type_)

    def field_type(self, owner: Type, name: str) -> Type | None:
        """The type of a named or numbered field of a local struct or a tuple."""
        return _known(self._members.field(owner, name) or UNKNOWN)

    def type_of(self, expression: Node) -> Type | None:
        """An expression's own type. A literal number has one only through its suffix."""
        return _known(self._inference.type(expression))

    def expected_type(self, expression: Node) -> Type | None:
        """The type that the expression's place asks for, such as a parameter's or a field's."""
        return _known(self._inference.expected(expression))

    def likely_number(self, expression: Node) -> Kind | None:
        """`int` or `float`. Alone among these answers it guesses, so no proof may rest on it."""
        return likely_kind(expression, self._inference)

    def default_of(self, type_: Type, at: Node) -> str | None:
        """Code for a type's default, such as `u8::default()`, which needs no inference at `at`."""
        name = spelled(type_, at, self._names) if self.has_default(type_) else None
        if name is None:
            return None
        if name.isidentifier():
            return f"{name}::default()"
        code = "()" if name == "()" else f"<{name}>::default()"
        return f"({code})" if at.source.endswith(b"<", 0, at.start) else code

    def default_for(self, value: Node) -> str | None:
        """Code for a default in the place of a value that is assigned, returned or broken with."""
        expected = self.expected_type(value)
        if expected and self.has_default(expected) and not self.is_shadowed("Default", value):
            return "Default::default()"
        type_ = expected or self.type_of(value)
        return self.default_of(type_, value) if type_ else None

    def callee(self, call: Node) -> Node | None:
        """The package's `function_item` that a `call_expression` calls."""
        return self._inference.callee(call)

    def binder(self, variable: Node) -> Node | None:
        """The `let`, parameter, loop or arm that introduces a local variable."""
        return self._inference.bindings.binder(variable)

    def is_shadowed(self, name: str, at: Node) -> bool:
        """Whether a standard name, such as `Some` or `core`, may mean something else here."""
        path, items = self._names.resolve((name,), at, ITEMS)
        return bool(items) or path[-1] != name or (len(path) > 1 and path[0] not in STD_ROOTS)


def _known(type_: Type) -> Type | None:
    return None if type_ == UNKNOWN else type_
