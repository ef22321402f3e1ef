"""What a piece of code reads and writes, for the small part of Rust that cannot exit or fail."""

from gamma_framework.api import (
    Edit,
    Node,
    PackageFacts,
    Type,
    literal,
    operator,
    parse_expression,
    unparenthesized,
)

_INT, _FLOAT, _BOOL, _CHAR, _UNIT = "int", "float", "bool", "char", "unit"
_SCALARS = {"f32": _FLOAT, "f64": _FLOAT, "bool": _BOOL, "char": _CHAR}
_LITERALS = {"int": _INT, "byte": _INT, "float": _FLOAT, "bool": _BOOL, "char": _CHAR}
_TESTS = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_NEUTRAL = {"+": 0, "-": 0, "<<": 0, ">>": 0, "|": 0, "^": 0, "*": 1, "/": 1}
_TOTAL = frozenset(
    {"min", "max", "count_ones", "count_zeros", "leading_zeros", "trailing_zeros"}
    | {f"{how}_{what}" for how in ("wrapping", "saturating") for what in ("add", "sub", "mul")}
)
_SEQUENCES = frozenset({"Vec", "VecDeque", "slice", "array"})
_MEASURES = {"len": _INT, "is_empty": _BOOL}
_APPENDS = frozenset({("Vec", "push"), ("String", "push"), ("String", "push_str")})
_PLACES = frozenset({"identifier", "self", "field_expression"})
_NARROWEST = 8


class UnsureError(Exception):
    """The code might exit, fail, or do something that this analysis cannot follow."""


class SideEffects:
    """Analyses code as it is after `edit`.

    Only primitives are accepted, so no operator, `Deref` or `Drop` runs the crate's own code. A
    place is identified by its variable's name, and the borrow checker keeps two names from
    aliasing.
    """

    def __init__(self, facts: PackageFacts, edit: Edit | None, *, may_fail: bool = False) -> None:
        self._facts = facts
        self._edit = edit
        self._may_fail = may_fail
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.grows = False

    def constant(self, node: Node) -> bool | None:
        value = literal(self._edited(node))
        return bool(value.value) if value and value.kind == "bool" else None

    def run(self, node: Node) -> str:
        """The kind of primitive that `node` gives. Raises `UnsureError` for anything else."""
        node = self._edited(node)
        if value := literal(node):
            return _sure(_LITERALS.get(value.kind))
        if _is_place(node):
            self.reads.add(self._variable(node))
            return self._scalar(node)
        match node.type:
            case "binary_expression":
                return self._binary(node["left"], _sure(operator(node)), node["right"])
            case "assignment_expression" | "compound_assignment_expr":
                return self._assign(node)
            case "unary_expression":
                return self._unary(node)
            case "type_cast_expression":
                self.run(node["value"])
                return _sure(_kind(self._facts.resolve(self._original(node["type"]))))
            case "index_expression":
                return self._element(node)
            case "call_expression":
                return self._call(node)
        return self._control(node)

    def _control(self, node: Node) -> str:
        match node.type:
            case "block":
                kinds = [self.run(part) for part in node.children if part.type not in ("{", "}")]
                return kinds[-1] if kinds else _UNIT
            case "expression_statement" | "else_clause":
                kind = self.run(node.named[0])
                return _UNIT if node.has(";") else kind
            case "let_declaration" if node["pattern"].type == "identifier" and node.get("value"):
                if node.get("alternative"):
                    raise UnsureError
                self.run(node["value"])
                return _UNIT
            case "if_expression":
                self.run(node["condition"])
                taken = self.constant(node["condition"])
                branches = {True: node["consequence"], False: node.get("alternative")}
                live = (branch for when, branch in branches.items() if taken in (None, when))
                kinds = [self.run(branch) if branch else _UNIT for branch in live]
                return kinds[0]
            case "continue_expression" if not node.named:
                return _UNIT
            case "unit_expression" | "empty_statement":
                return _UNIT
        raise UnsureError

    def _binary(self, left: Node, symbol: str, right: Node) -> str:
        kind = self.run(left)
        self.run(right)
        if symbol in _TESTS:
            return _BOOL
        if kind == _FLOAT or symbol in ("&", "|", "^") or self._may_fail:
            return kind
        amount = self._integer(right)
        if amount is not None and (
            amount == _NEUTRAL.get(symbol)
            or (symbol in ("/", "%") and amount > 0)
            or (symbol in ("<<", ">>") and amount < _NARROWEST)
        ):
            return kind
        raise UnsureError

    def _unary(self, node: Node) -> str:
        operand = node.children[-1]
        kind = self.run(operand)
        overflows = operator(node) == "-" and kind != _FLOAT and self._integer(operand) is None
        if overflows and not self._may_fail:
            raise UnsureError
        return kind

    def _assign(self, node: Node) -> str:
        target, value = self._edited(node["left"]), self._edited(node["right"])
        name, symbol = self._variable(target), _sure(operator(node)).removesuffix("=")
        kind = self._scalar(target)
        if symbol:
            self._binary(target, symbol, value)
        else:
            self.run(value)
            if value.type == "binary_expression" and self._is_same(value["left"], target):
                symbol, value = _sure(operator(value)), value["right"]
        idle = kind == _INT and symbol in _NEUTRAL and self._integer(value) == _NEUTRAL[symbol]
        if not idle:
            self.writes.add(name)
        return _UNIT

    def _is_same(self, node: Node, variable: Node) -> bool:
        return variable.type == "identifier" and self._edited(node).text == variable.text

    def _element(self, node: Node) -> str:
        owner, index = self._edited(node.named[0]), node.named[1]
        type_ = self._container(owner)
        if not self._may_fail or type_.std not in _SEQUENCES or self.run(index) != _INT:
            raise UnsureError
        self.reads.add(self._variable(owner))
        return _sure(_kind(type_.argument(0)))

    def _call(self, call: Node) -> str:
        function = call["function"]
        if function.type != "field_expression" or self._holds_edit(function, function["value"]):
            raise UnsureError
        owner, method = self._edited(function["value"]), function["field"].text
        given = [self._edited(argument) for argument in call["arguments"].named]
        if self._edit and self._edit.node is call["arguments"]:
            raise UnsureError
        if method in _TOTAL and self.run(owner) == _INT:
            for argument in given:
                self.run(argument)
            return _INT
        name, container = self._variable(owner), self._container(owner).std
        if method in _MEASURES and container in (*_SEQUENCES, "str", "String"):
            self.reads.add(name)
            return _MEASURES[method]
        if (container, method) not in _APPENDS or len(given) != 1:
            raise UnsureError
        if given[0].type != "string_literal" and self.run(given[0]) == _UNIT:
            raise UnsureError
        self.writes.add(name)
        self.grows = True
        return _UNIT

    def _holds_edit(self, node: Node, but: Node | None = None) -> bool:
        """Whether the edit is inside `node` and outside `but`, where the analysis would miss it."""
        edit = self._edit
        if edit is None or node.source is not edit.node.source:
            return False
        return node.span.covers(edit.span) and not (but and but.span.covers(edit.span))

    def _variable(self, place: Node) -> str:
        """The variable at the root of fields and dereferences."""
        if self._holds_edit(place) or not _is_place(place):
            raise UnsureError
        if place.type in ("identifier", "self"):
            return place.text
        return self._variable(unparenthesized(place.named[0]))

    def _container(self, place: Node) -> Type:
        self._variable(place)
        type_ = self._facts.type_of(self._original(place))
        if type_ is None:
            raise UnsureError
        return type_.referent

    def _scalar(self, place: Node) -> str:
        place = self._original(place)
        let = self._facts.binder(place) if place.type == "identifier" else None
        if let and let.parent and let.parent.children[let.index - 1].type == "attribute_item":
            # Under a `cfg`, this may not be the binding that is compiled.
            raise UnsureError
        if type_ := self._facts.type_of(place):
            return _sure(_kind(type_))
        if let and let.type == "let_declaration" and let["pattern"].text == place.text:
            value = literal(initial) if (initial := let.get("value")) else None
            return _sure(_LITERALS.get(value.kind) if value else None)
        raise UnsureError

    def _integer(self, node: Node) -> int | None:
        value = literal(self._edited(node))
        return int(value.value) if value and value.kind == "int" else None

    def _edited(self, node: Node) -> Node:
        """`node` without its parentheses, or what the edit puts in its place."""
        while not (self._edit and node is self._edit.node):
            if node.type != "parenthesized_expression":
                return node
            node = node.named[0]
        code = self._edit.replacement
        statement = not code.strip() or node.type in ("expression_statement", "let_declaration")
        new = parse_expression(f"{{ {code} }}" if statement else code)
        # Adding or removing a `let` changes what later names refer to.
        if new is None or any(n.type == "let_declaration" for n in (node, *new.walk())):
            raise UnsureError
        return unparenthesized(new)

    def _original(self, node: Node) -> Node:
        """The node of the original that matches this part of the replacement.

        Facts exist only for the original.
        """
        if self._edit is None or node.source is self._edit.node.source:
            return node
        site = self._edit.node
        for old in site.walk(stop=frozenset({"block", "closure_expression", "match_block"})):
            if old.type == node.type and old.text == node.text and site.type != "block":
                return old
        raise UnsureError


def _is_place(node: Node) -> bool:
    return node.type in _PLACES or (node.type == "unary_expression" and operator(node) == "*")


def _kind(type_: Type) -> str | None:
    return _INT if type_.integers is not None else _SCALARS.get(type_.std or "")


def _sure(answer: str | None) -> str:
    if answer is None:
        raise UnsureError
    return answer
