"""Every function of Kubernetes' environment, by name."""

from collections.abc import Mapping, Sequence
from functools import cache

from pinnace.cel.functions import Overload
from pinnace.cel.library import (
    authorizer,
    conversions,
    formats,
    formatting,
    lists,
    network,
    operators,
    optionals,
    quantities,
    regex,
    semver,
    strings,
    times,
    urls,
)

_LIBRARIES = (
    *(operators, conversions, times, optionals, strings, formatting, lists),
    *(regex, urls, quantities, network, semver, formats, authorizer),
)


@cache
def functions(stored: bool) -> Mapping[str, Sequence[Overload]]:
    found: dict[str, list[Overload]] = {}
    for overloads in [library.OVERLOADS for library in _LIBRARIES] + [lists.EXTENSIONS] * stored:
        for overload in overloads:
            found.setdefault(overload.name, []).append(overload)
    return found
