"""Reads a command line in kube-apiserver's spellings."""

from collections.abc import Callable, Sequence
from typing import Any

from pinnace.server.options.admission import Admission
from pinnace.server.options.apis import Apis
from pinnace.server.options.audit import Audit
from pinnace.server.options.authentication import Authentication
from pinnace.server.options.authorization import Authorization
from pinnace.server.options.cluster import Cluster
from pinnace.server.options.fairness import Fairness
from pinnace.server.options.flag import Flag, OptionError, parse_bool
from pinnace.server.options.logs import Logs
from pinnace.server.options.proxying import Proxying
from pinnace.server.options.serving import Serving
from pinnace.server.options.storage import Storage
from pinnace.server.options.unsupported import BOOLEANS, FIXED, REFUSED, WITHOUT_EFFECT


class Options(
    Serving,
    Storage,
    Cluster,
    Apis,
    Authentication,
    Authorization,
    Admission,
    Fairness,
    Proxying,
    Audit,
    Logs,
):
    def __init__(self) -> None:
        self.given: set[str] = set()  # the names of the flags on the command line


GROUPS = {
    str(group.__doc__): [flag for flag in vars(group).values() if isinstance(flag, Flag)]
    for group in Options.__bases__
}
FLAGS = {flag.name: flag for flags in GROUPS.values() for flag in flags}


def parse_options(words: Sequence[str]) -> Options:
    options = Options()
    remaining = list(reversed(words))
    while remaining:
        name, value = _take_flag(remaining)
        if flag := FLAGS.get(name):
            parsed = _parsed(name, value, flag.parse)
            if name in options.given:
                parsed = _added(getattr(options, flag.attribute), parsed)
            setattr(options, flag.attribute, parsed)
        elif name in FIXED and _parsed(name, value, parse_bool) != FIXED[name]:
            raise OptionError(f"--{name}={value} is not supported: {REFUSED[name]}; leave it out")
        options.given.add(name)
    return options


def _parsed(name: str, value: str, parse: Callable[[str], Any]) -> Any:
    try:
        return parse(value)
    except ValueError as error:
        raise OptionError(f"--{name}: cannot use {value!r}: {error}") from None


def _take_flag(remaining: list[str]) -> tuple[str, str]:
    word = remaining.pop()
    if word.startswith("-v"):
        word = "--v" + (word[2:] and "=" + word[2:].removeprefix("="))
    if not word.startswith("--"):
        raise OptionError(f"unexpected argument {word!r}: flags are written --name=value")
    name, equals, value = word[2:].partition("=")
    name = name.replace("_", "-")
    if name in REFUSED and name not in FIXED:
        raise OptionError(f"--{name} is not supported: {REFUSED[name]}")
    if name not in FLAGS and name not in WITHOUT_EFFECT and name not in FIXED:
        raise OptionError(f"unknown flag --{name}: {_suggestion(name)}")
    if equals:
        return name, value
    if name in BOOLEANS or name in FIXED or (name in FLAGS and not FLAGS[name].placeholder):
        return name, "true"
    if not remaining:
        raise OptionError(f"--{name} needs a value")
    return name, remaining.pop()


def _suggestion(name: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(name, [*FLAGS, *WITHOUT_EFFECT, *REFUSED], n=1)
    return f"did you mean --{close[0]}?" if close else "see --help"


def _added(earlier: Any, later: Any) -> Any:
    if isinstance(later, dict):
        return earlier | later
    return earlier + later if isinstance(later, tuple) else later
