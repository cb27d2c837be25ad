"""What each built-in type and field is for, from the docstrings of lightkube-models."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_CLASS = re.compile(r'^class (\w+)\(DictMixin\):\n +r"""(.*?)"""', re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"\n +\* \*\*(\w+)\*\* ``.*?`` - ?")
_WRAPPED_AT = 78
# These are plain strings or dicts to that package, and so have no docstring.
_SCALARS = {
    "FieldsV1": "A set of fields, as a tree. The key f:NAME is a member, k:KEYS an item of a list "
    "by its keys, v:VALUE one by its value, i:INDEX one by its place, and . the node itself.",
    "IntOrString": "A 32-bit integer or a string, such as a port's number or its name.",
    "MicroTime": "A time in RFC 3339's form, to the microsecond.",
    "Quantity": "A number with an optional suffix: binary (Ki, Mi, Gi, Ti, Pi, Ei), decimal (n, u, "
    "m, k, M, G, T, P, E) or an exponent (e3). It is stored in canonical form: 1.5 as 1500m, and "
    "1024Mi as 1Gi.",
    "RawExtension": "An object of any kind.",
    "Time": "A time in RFC 3339's form, to the second.",
}


def describe(type_name: str, field: str = "") -> str:
    """Empty where there is none. A beta version is described as its stable twin is."""
    *_, group, version, kind = type_name.split(".")
    module = "version" if version == "version" else f"{group}_{re.sub('beta.*', '', version)}"
    name = field.replace("-", "_").replace("$", "d_")
    return _read(module).get(kind, {}).get(name) or ("" if field else _SCALARS.get(kind, ""))


@cache
def _read(module: str) -> dict[str, dict[str, str]]:
    """Reads the text: importing a module would build hundreds of dataclasses."""
    package = find_spec("lightkube")
    assert package and package.submodule_search_locations
    paths = (Path(each, "models", f"{module}.py") for each in package.submodule_search_locations)
    source = next((path.read_text("utf-8") for path in paths if path.exists()), "")
    found = {}
    for kind, docstring in _CLASS.findall(source):
        about, *fields = _FIELD.split(docstring)
        texts = zip(
            ["", *fields[::2]], [about.partition("**parameters**")[0], *fields[1::2]], strict=True
        )
        found[kind] = {name.removesuffix("_"): _unwrap(text) for name, text in texts}
    return found


def _unwrap(text: str) -> str:
    """A line that had room for the next word was the end of a paragraph."""
    joined, width = "", 0
    for line in map(str.strip, text.splitlines()):
        if not line:
            width = 0
            continue
        if joined:
            joined += "\n\n" if width + 1 + len(line.partition(" ")[0]) <= _WRAPPED_AT else " "
        joined += line
        width = len(line)
    return joined
