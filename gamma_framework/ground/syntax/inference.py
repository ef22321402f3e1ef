"""The type of an expression, where the source shows it without solving traits."""

from collections.abc import Iterable

from gamma_framework.ground.syntax import precedence
from gamma_framework.ground.syntax.bindings import Bindings
from gamma_framework.ground.syntax.expressions import (
    gives_value,
    literal,
    operator,
    tail,
    unparenthesized,
)
from gamma_framework.ground.syntax.library import INDEXED, SIZED, method_result
from gamma_framework.ground.syntax.members import TypeMembers
from gamma_framework.ground.syntax.names import VALUE_ITEMS, Names, container, path_of
from gamma_framework.ground.syntax.resolution import Resolver, substituted
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import (
    BOOL,
    UNIT,
    UNKNOWN,
    USIZE,
    Origin,
    Type,
)

_MAX_DEPTH = 40
_LITERALS = {
    "bool": BOOL,
    "char": Type("char"),
    "byte": Type("u8"),
    "str": Type("&", (Type("str"),)),
}
_PAYLOADS = {("Option", "Some"): 0, ("Result", "Ok"): 0, ("Result", "Err"): 1}
_SHIFTS = frozenset({"<<", ">>", "<<=", ">>="})
_OWN_RETURNS = frozenset({"function_item", "closure_expression", "async_block"})


class Inference:
    """Every answer is a `Type`, and `UNKNOWN` when the source does not show one."""

    def __init__(self, names: Names, resolver: Resolver, members: TypeMembers) -> None:
        self._names = names
        self._resolver = resolver
        self._members = members
        self.bindings = Bindings()
        self._types: dict[Node, Type] = {}
        self._depth = 0

    def type(self, node: Node) -> Type:
        if node not in self._types:
            if self._depth >= _MAX_DEPTH:
                return UNKNOWN
            self._depth += 1
            try:
                self._types[node] = self._read(node)
            finally:
                self._depth -= 1
        return self._types[node]

    def returned(self, function: Node) -> Type:
        written = function.get("return_type")
        return self._resolver.type(written) if written else UNIT

    def _read(self, node: Node) -> Type:
        if value := literal(node):
            return Type(value.suffix) if value.suffix else _LITERALS.get(value.kind, UNKNOWN)
        match node.type:
            case "identifier" | "scoped_identifier":
                return self._variable(node)
            case "self":
                return self._receiver(node)
            case "parenthesized_expression":
                return self.type(node.named[0])
            case "unit_expression":
                return UNIT
            case "tuple_expression":
                return Type("tuple", tuple(map(self.type, node.named)))
            case "type_cast_expression":
                return self._resolver.type(node["type"])
            case "struct_expression":
                named = self._resolver.type(node["name"])
                return named if named.origin is Origin.LOCAL else UNKNOWN
            case "reference_expression" if not node.has("raw"):
                name = "&mut" if node.has("mutable_specifier") else "&"
                return Type(name, (self.type(node["value"]),))
        return self._operation(node)

    def _operation(self, node: Node) -> Type:
        match node.type:
            case "unary_expression":
                inner = self.type(node.children[-1])
                if operator(node) == "*":
                    return inner.argument(0) if inner.std in ("&", "&mut", "Box") else UNKNOWN
                return inner if inner.is_number or inner == BOOL else UNKNOWN
            case "binary_expression":
                return self._binary(node)
            case "field_expression":
                owner = self.type(node["value"]).referent
                return self._members.field(owner, node["field"].text) or UNKNOWN
            case "index_expression":
                owner, index = self.type(node.named[0]).referent, node.named[1]
                single = index.type == "integer_literal" or self.type(index) == USIZE
                return owner.argument(0) if owner.std in INDEXED and single else UNKNOWN
            case "try_expression":
                inner = self.type(node.named[0])
                return inner.argument(0) if inner.std in ("Option", "Result") else UNKNOWN
            case "call_expression":
                return self._call(node)
        # One branch may be coerced to the type of another, but a scalar never is.
        found = (self.type(branch) for branch in _branches(node))
        return next((each for each in found if each.is_number or each == BOOL), UNKNOWN)

    def _variable(self, node: Node) -> Type:
        binder = self.bindings.binder(node) if node.type == "identifier" else None
        if binder is None:
            item = self._item(node)
            written = item.get("type") if item else None
            return self._resolver.type(written) if written else UNKNOWN
        pattern = binder if binder.type == "match_pattern" else binder.get("pattern")
        return self._bound(pattern, node.text, self._matched(binder)) if pattern else UNKNOWN

    def _matched(self, binder: Node) -> Type:
        """The type of the value that a binder's pattern is matched against."""
        if binder.type in ("match_arm", "match_pattern"):
            match = next(n for n in binder.ancestors() if n.type == "match_expression")
            return self.type(match["value"])
        if written := binder.get("type"):
            return self._resolver.type(written)
        if (value := binder.get("value")) is None:
            return UNKNOWN
        if binder.type != "for_expression":
            return self.type(value)
        value = unparenthesized(value)
        bounds = map(self.type, value.named if value.type == "range_expression" else ())
        return next((bound for bound in bounds if bound.integers), UNKNOWN)

    def _bound(self, pattern: Node, name: str, type_: Type) -> Type:
        """The type of `name` when `pattern` matches a `type_`. References are not followed."""
        parts: Iterable[tuple[Node, Type]] = ()
        match pattern.type:
            case "identifier":
                by_reference = pattern.parent is not None and pattern.parent.has("ref")
                return type_ if pattern.text == name and not by_reference else UNKNOWN
            case "match_pattern":
                parts = [(pattern.children[0], type_)]
            case "mut_pattern":
                parts = [(pattern.children[-1], type_)]
            case "captured_pattern" if type_.is_number or type_.std == "char":
                parts = [(pattern.children[0], type_)]
            case "tuple_pattern" if type_.std == "tuple":
                places = [part for part in pattern.children[1:-1] if part.type != ","]
                # `(a)` is not a tuple, and `..` shifts the positions after it.
                if pattern.has(",") and not pattern.has("remaining_field_pattern"):
                    parts = zip(places, type_.arguments, strict=False)
            case "tuple_struct_pattern":
                payload = _PAYLOADS.get((type_.std or "", pattern["type"].text))
                if payload is not None:
                    parts = [(pattern.named[-1], type_.argument(payload))]
        found = (self._bound(part, name, own) for part, own in parts)
        return next((each for each in found if each != UNKNOWN), UNKNOWN)

    def _receiver(self, node: Node) -> Type:
        function = next((n for n in node.ancestors() if n.type == "function_item"), None)
        impl = container(function).parent if function else None
        if function is None or impl is None or impl.type != "impl_item":
            return UNKNOWN
        receiver = next(iter(function["parameters"].named), None)
        if receiver is None or receiver.type != "self_parameter":
            return UNKNOWN
        own = self._resolver.type(impl["type"])
        if not receiver.has("&"):
            return own
        return Type("&mut" if receiver.has("mutable_specifier") else "&", (own,))

    def _binary(self, node: Node) -> Type:
        if (symbol := operator(node)) is None:
            return UNKNOWN
        if precedence.BINARY[symbol] <= precedence.COMPARE:
            return BOOL
        left, right = node["left"], node["right"]
        first, second = self.type(left).referent, self.type(right).referent
        # The other operand may be a type that overloads the operator, as in `2_u32 * duration`.
        if first.is_number and (second.is_number or literal(right)):
            return first
        return second if second.is_number and literal(left) and symbol not in _SHIFTS else UNKNOWN

    def _item(self, path: Node) -> Node | None:
        if path.type not in ("identifier", "scoped_identifier"):
            return None
        if (owner := path.get("path")) and (type_ := self._resolver.type(owner)).declarations:
            return self._members.associated(type_, path["name"].text)
        _, items = self._names.resolve(path_of(path), path, VALUE_ITEMS)
        return items[0] if len(items) == 1 else None

    def callee(self, call: Node) -> Node | None:
        target = call["function"]
        target = target["function"] if target.type == "generic_function" else target
        if target.type == "field_expression":
            owner = self.type(target["value"]).referent
            item = self._members.associated(owner, target["field"].text)
        elif target.type == "identifier" and self.bindings.binder(target):
            return None
        else:
            item = self._item(target)
        return item if item and item.type == "function_item" else None

    def _call(self, call: Node) -> Type:
        if function := self.callee(call):
            deferred = any(part.has("async") for part in function.children[:2])
            return UNKNOWN if deferred else substituted(self.returned(function), {})
        target = call["function"]
        if target.type == "scoped_identifier" and (path := target.get("path")):
            owner = self._resolver.type(path)
            constructs = target["name"].text in ("new", "with_capacity", "from", "default")
            plain = owner.std in SIZED or owner.is_number
            return owner if constructs and plain else UNKNOWN
        if target.type != "field_expression":
            return UNKNOWN
        return method_result(self.type(target["value"]), target["field"].text)

    def expected(self, node: Node) -> Type:
        """The type that the surrounding code expects an expression to have."""
        while (parent := node.parent) is not None and _takes_type_from(parent, node):
            if (
                parent.type == "binary_expression"
                and (peer := self._other_operand_type(parent, node)) != UNKNOWN
            ):
                return peer
            if parent.type == "binary_expression" and not self._plain(parent, node):
                return UNKNOWN
            node = parent
        return UNKNOWN if parent is None else self._expected_by(parent, node)

    def _other_operand_type(self, operation: Node, operand: Node) -> Type:
        """The other operand's type. Except in shifts, a primitive's operands have the same type."""
        if operator(operation) in (None, *_SHIFTS):
            return UNKNOWN
        other = self.type(operation["left" if operand.role == "right" else "right"]).referent
        return other if other.is_number else UNKNOWN

    def _plain(self, operation: Node, operand: Node) -> bool:
        """Whether the operation has the type of `operand`, if no operand's type is known."""
        other = operation["left" if operand.role == "right" else "right"]
        if operator(operation) in _SHIFTS:
            return operand.role == "left"
        return operator(operation) is not None and literal(other) is not None

    def _expected_by(self, parent: Node, node: Node) -> Type:
        match parent.type, node.role:
            case ("let_declaration" | "const_item" | "static_item", "value"):
                return self._resolver.type(written) if (written := parent.get("type")) else UNKNOWN
            case ("assignment_expression", "right"):
                return self.type(parent["left"])
            case ("binary_expression" | "compound_assignment_expr", _):
                return self._other_operand_type(parent, node)
            case ("function_item", "body"):
                return self.returned(parent)
            case ("return_expression", _):
                owner = next((n for n in parent.ancestors() if n.type in _OWN_RETURNS), None)
                return self.returned(owner) if owner and owner.get("return_type") else UNKNOWN
            case ("index_expression", _) if node.index and node.type != "range_expression":
                return USIZE if self.type(parent.named[0]).referent.std in INDEXED else UNKNOWN
            case ("field_initializer", "value") if parent.parent and parent.parent.parent:
                owner_type = self.type(parent.parent.parent)
                return self._members.field(owner_type, parent["field"].text) or UNKNOWN
            case ("arguments", _) if parent.parent and parent.parent.type == "call_expression":
                return self._parameter(parent.parent, parent.named[::-1].index(node))
        return UNKNOWN

    def _parameter(self, call: Node, from_last: int) -> Type:
        """Counted from the end, since a method's receiver may or may not be an argument."""
        function = self.callee(call)
        parameters = function["parameters"].named[::-1] if function else []
        written = parameters[from_last].get("type") if from_last < len(parameters) else None
        return substituted(self._resolver.type(written), {}) if written else UNKNOWN


def _branches(node: Node) -> list[Node]:
    """The expressions that a block, an `if` or a `match` may take its value from."""
    match node.type:
        case "block":
            return [last] if (last := tail(node)) else []
        case "unsafe_block" | "else_clause":
            return node.named
        case "if_expression":
            return [node["consequence"], other] if (other := node.get("alternative")) else []
        case "match_expression":
            return [arm["value"] for arm in node["body"].named if arm.type == "match_arm"]
    return []


def _takes_type_from(parent: Node, child: Node) -> bool:
    """Whether `parent` may take its type from `child`."""
    match parent.type:
        case "unary_expression":
            return operator(parent) != "*"
        case "binary_expression":
            return precedence.BINARY[parent["operator"].type] > precedence.COMPARE
    return gives_value(child)
