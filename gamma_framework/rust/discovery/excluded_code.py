"""Code that no mutator sees, because changing it says nothing about the tests."""

from gamma_framework.ground.syntax.tree import Node

_NOT_CODE = frozenset(
    {"attribute_item", "inner_attribute_item", "token_tree_pattern", "use_declaration"}
    | {"struct_item", "enum_item", "union_item", "type_item", "foreign_mod_item", "where_clause"}
    | {"function_signature_item", "associated_type"}
)
_NOT_CODE_ROLES = frozenset(
    {"type", "return_type", "type_arguments", "type_parameters", "parameters", "trait", "bounds"}
)
_COMPILE_TIME = frozenset({"const_item", "static_item", "const_block"})
_COLLECTIONS = frozenset(
    {"Vec", "VecDeque", "String", "HashMap", "HashSet", "BinaryHeap", "OsString", "PathBuf"}
)


def is_left_alone(node: Node) -> bool:
    if node.type in _NOT_CODE or node.role in _NOT_CODE_ROLES:
        return True
    if _is_metavariable(node.get("body") if node.type == "function_item" else node):
        return True
    if node.role == "argument" and node.type.endswith("string_literal"):
        # It is most often a format string or a key.
        return True
    if node.role == "pattern":
        return node.type != "match_pattern"
    if node.parent is not None and node.parent.type == "match_pattern":
        return node.role != "condition"
    if node.parent is not None and node.parent.type == "macro_arguments":
        return _is_format_string(node, node.parent) or node.type in _COMPILE_TIME
    return (
        node.type == "const_block"
        or node.role == "length"
        or (node.type == "arguments" and _is_incidental(node))
    )


def is_no_expression(node: Node) -> bool:
    """Whether it only looks like one to the parser. What it holds is still mutated."""
    if node.role == "tokens":
        return True
    if node.type == "binary_expression":
        return node["operator"].text == "$"
    # The `width = 3` of a formatting macro.
    in_macro = node.parent is not None and node.parent.type == "macro_arguments"
    return in_macro and node.type == "assignment_expression"


def is_const_fn(node: Node) -> bool:
    return any(part.type == "function_modifiers" and part.has("const") for part in node.children)


def _is_metavariable(block: Node | None) -> bool:
    return block is not None and block.type == "block" and block.source[block.start] == ord("$")


def _is_format_string(node: Node, arguments: Node) -> bool:
    name = arguments.parent["macro"].text.rpartition(":")[2] if arguments.parent else ""
    # The opening bracket comes first, and a comma after the writer.
    return name != "vec" and node.index == (3 if name in ("write", "writeln") else 1)


def _is_incidental(arguments: Node) -> bool:
    """Whether these arguments are an `expect` message or a capacity hint."""
    callee = arguments.parent and arguments.parent.get("function")
    if callee is None or len(arguments.named) != 1:
        return False
    if callee.type == "field_expression":
        name, argument = callee["field"].text, arguments.named[0]
        if name in ("expect", "expect_err"):
            return argument.type.endswith("string_literal") or argument.text.startswith("&format!")
        return name in ("reserve", "reserve_exact")
    path = [part for part in callee.text.split("::") if part.isidentifier()]
    return len(path) > 1 and path[-1] == "with_capacity" and path[-2] in _COLLECTIONS
