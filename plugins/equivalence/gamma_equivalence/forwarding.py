"""`T::new()` and `T::default()`, where one only calls the other."""

from gamma_equivalence.defaults import derives_default
from gamma_equivalence.spelling import core
from gamma_framework.api import Node, PackageFacts, Type, tokens, unparenthesized

_HARMLESS = frozenset({"inline", "must_use", "doc", "allow", "expect", "deprecated"})


def forwards(site: Node, replacement: Node, facts: PackageFacts) -> bool:
    # Put the replacement at the site, so that its names resolve as they will after the edit.
    written = unparenthesized(replacement)
    call = Node(written.raw, written.source, site.parent, site.role, site.index)
    owner = _owner(site, "new", facts)
    if owner is None or _owner(call, "default", facts) != owner:
        return False
    new, default = facts.callee(site), facts.callee(call)
    if new is None or not _is_plain(new) or facts.return_type(new) != owner:
        return False
    if default is None:
        # Several types may have this name, so `new` must use the same path as the edit.
        same_path = _owner(core(new["body"]), "default", facts) == owner
        return same_path and derives_default(owner.declarations[0])
    if default in site.ancestors():
        # Inside `default`, the edit would make it call itself.
        return False
    trait = next(n for n in default.ancestors() if n.type == "impl_item").get("trait")
    if trait is None or facts.resolve(trait).std != "Default" or not _is_plain(default):
        return False
    body = core(default["body"])
    calls_new = _owner(body, "new", facts) == owner and facts.callee(body) is new
    return calls_new or _only_defaults(new, owner, facts)


def _only_defaults(function: Node, owner: Type, facts: PackageFacts) -> bool:
    body = core(function["body"])
    if "".join(tokens(body.text)) == "Default::default()":
        return not facts.is_shadowed("Default", body)
    return _owner(body, "default", facts) == owner


def _owner(call: Node, name: str, facts: PackageFacts) -> Type | None:
    """The `T` of `T::name()`, if it is the package's. Inference could change a generic one."""
    if call.type != "call_expression" or call["arguments"].named:
        return None
    function = call["function"]
    path = function.get("path") if function.type == "scoped_identifier" else None
    if path is None or function["name"].text != name:
        return None
    owner = facts.resolve(path)
    plain = len(owner.declarations) == 1 and not owner.declarations[0].get("type_parameters")
    return owner if plain else None


def _is_plain(function: Node) -> bool:
    """Whether its body is all that a call runs, in every build."""
    if any(part.has("async") for part in function.children[:2]):
        return False
    for item in (function, *(n for n in function.ancestors() if n.type == "impl_item")):
        for before in reversed(item.parent.children[: item.index] if item.parent else []):
            if before.type != "attribute_item":
                break
            if tokens(before.text)[2] not in _HARMLESS:
                return False
    return True
