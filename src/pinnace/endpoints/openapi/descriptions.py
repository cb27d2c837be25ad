"""What each built-in type and field is for, from the docstrings of lightkube-models."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_CLASS = re.compile(r'^class (\w+)\(DictMixin\):\n +r"""(.*?)"""', re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"\n +\* \*\*(\w+)\*\* ``.*?`` - ?")
_WRAPPED_AT = 78


def describe(type_name: str, field: str = "") -> str:
    """Empty where there is none. A beta version is described as its stable twin is."""
    *_, group, version, kind = type_name.split(".")
    module = "version" if version == "version" else f"{group}_{re.sub('beta.*', '', version)}"
    name = field.replace("-", "_").replace("$", "d_")
    return _read(module).get(kind, {}).get(name, "")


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
