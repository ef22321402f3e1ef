"""The operations that call a library's public functions."""

import contextlib
import json
import re
from collections.abc import Iterator

from gamma_suggest.generics import TypeChoice
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import UNIT, RustType, UnsupportedError, snake_case
from gamma_suggest.rustdoc import Json, Library, arguments_of, either, is_derived

_MOST_CHOICES = 5
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_OPERATORS |= {"bitand": "&", "bitor": "|", "bitxor": "^"}
_FORMS = {
    **{name: f"@0 {sign} @1" for name, sign in _OPERATORS.items()},
    **{f"{name}_assign": f"#0 {sign}= @1" for name, sign in _OPERATORS.items()},
    "neg": "-@0",
    "not": "!@0",
    "index": "&#0[@1]",
    "deref": "&*#0",
    "from_str": "@0.parse::<SELF>()",
    "from_iter": "@0.into_iter().collect::<SELF>()",
}
_COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# A search must not look up the names that it makes up, or connect to them.
_NETWORK = re.compile("SocketAddr|TcpStream|TcpListener|UdpSocket|UnixStream")
_NOT_CALLED = frozenset({"Drop", "Debug", "Error", "IndexMut", "DerefMut", "Borrow", "Hash"})
_IN_PRELUDE = re.compile(r"std::(cmp|clone|default|iter|ops)::|std::convert::(?!Try)|.*::FromStr")
_LIFETIME = re.compile(r'"(borrowed_ref|impl_trait|dyn_trait|lifetime)":|"Self"')


def functions_of(library: Library) -> Iterator[Operation]:
    for number, path in library.public.items():
        if "function" in (item := library.item(number))["inner"]:
            yield from _instances(library, None, item, path)
    for block in library.implementations():
        own = block["inner"]["impl"]
        trait = library.name_of(own["trait"]) if own["trait"] else ""
        if trait in _NOT_CALLED or (is_derived(block) and trait != "Default"):
            continue
        for item in filter(None, map(library.item, own["items"])):
            if "function" in item["inner"] and "__gamma" not in item["name"].lower():
                yield from _instances(library, own, item, "")


def _instances(library: Library, block: Json, item: Json, path: str) -> Iterator[Operation]:
    function = item["inner"]["function"]
    header = function["header"]
    is_unusual = either(header, "is_unsafe", "unsafe") or either(header, "is_async", "async")
    if is_unusual or item.get("deprecation") or _NETWORK.search(json.dumps(function)):
        return
    number, most = 0, 1
    while number < min(most, _MOST_CHOICES):
        choice = TypeChoice(library, block, function, number)
        with contextlib.suppress(UnsupportedError):
            yield _operation(library, block, item, path, choice)
        number, most = number + 1, max(most, choice.most)


def _operation(
    library: Library, block: Json, item: Json, path: str, choice: TypeChoice
) -> Operation:
    function, name = item["inner"]["function"], item["name"]
    signature = either(function, "sig", "decl")
    inputs, output = signature["inputs"], signature["output"]
    parameters = tuple(Passed.of(choice.type_of(entry)) for _, entry in inputs)
    hidden = library.hidden_iterator(output, choice.resolve)
    result = Passed.of(hidden or library.type_of(output, choice.resolve))
    owner = Passed.of(choice.resolve("Self")).type if block else None
    trait = library.path_of(block["trait"]) if block and block["trait"] else ""
    is_method = bool(inputs) and inputs[0][0] == "self"
    given = ", ".join(f"@{number}" for number in range(is_method, len(inputs)))
    call = f"{_turbofish(function, json.dumps(inputs), choice)}({given})"
    if trait.startswith("std::") and name in _FORMS:
        form = _FORMS[name].replace("SELF", str(owner))
    elif trait.startswith("std::cmp::") and name in _COMPARISONS:
        # A reference to text is a value of its own here.
        left, right = (
            f"*@{n}" if own.access is Access.OWNED else f"#{n}" for n, own in enumerate(parameters)
        )
        form = f"{left} {_COMPARISONS[name]} {right}"
    elif trait == "std::convert::AsRef":
        target = result.type.inner if result.access is Access.OWNED else result.type
        form = f"AsRef::<{target}>::as_ref(@0)"
    elif is_method and not (name == "into_iter" and parameters[0].access is not Access.OWNED):
        form = f"@0.{name}{call}"
    elif is_method:
        form = "IntoIterator::into_iter(@0)"
    elif owner:
        # Arguments usually settle a type's own parameters.
        is_open = not _mentions(block["generics"], json.dumps(inputs))
        count = len(arguments_of(block["for"].get("resolved_path", {}))[0]) if is_open else 0
        form = f"{RustType(owner.name, owner.arguments[:count]).path}::{name}{call}"
    else:
        form = f"«{path}»{call}"
    is_getter = is_method and parameters[1:] == () and parameters[0].access is Access.SHARED
    span = item["span"]
    return Operation(
        name,
        form,
        parameters,
        result,
        Role.LIBRARY,
        code=f"Box::new({form})" if hidden else "",
        borrows=_borrows(output, block),
        looks=is_getter and result.type != UNIT and name != "size_hint",
        traits=(trait,) if trait and not _IN_PRELUDE.match(trait) else (),
        may_panic="panic" in (item["docs"] or "").lower(),
        owner=snake_case(owner.short_name) if owner else "",
        parameter_names=tuple(own if own.isidentifier() else "" for own, _ in inputs),
        place=span and (span["filename"].replace("\\", "/"), span["begin"][0], span["end"][0]),
    )


def _named(generics: Json) -> list[str]:
    own = (p["name"] for p in generics["params"] if "lifetime" not in p["kind"])
    return [name for name in own if not name.startswith("impl ")]


def _mentions(generics: Json, inputs: str) -> bool:
    return all(f'"generic": "{name}"' in inputs for name in _named(generics))


def _turbofish(function: Json, inputs: str, choice: TypeChoice) -> str:
    """For a parameter that only the result has."""
    output = json.dumps(either(function, "sig", "decl")["output"])
    names = _named(function["generics"])
    open_ones = [n for n in names if f'"{n}"' in output and f'"{n}"' not in inputs]
    chosen = (str(choice.resolve(name)) if name in open_ones else "_" for name in names)
    return f"::<{', '.join(chosen)}>" if open_ones else ""


def _borrows(output: Json, block: Json) -> bool:
    """`Self`, and a type that belongs to it, have the lifetimes of the `impl`."""
    found = set(_LIFETIME.findall(json.dumps(output)))
    of_self = block and _LIFETIME.search(json.dumps(block["for"]))
    return bool(found - {""}) or ("" in found and bool(of_self))
