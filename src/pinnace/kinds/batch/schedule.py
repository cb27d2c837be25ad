"""Checks of a cron schedule and of a time zone. Both raise ValueError."""

import re
from functools import cache
from importlib import resources
from typing import NamedTuple

from pinnace.meta.clock import parse_duration
from pinnace.meta.text import quote

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DESCRIPTORS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")


class _Unit(NamedTuple):
    low: int
    high: int
    names: tuple[str, ...] = ()  # of the values from `low` up


_UNITS = (
    _Unit(0, 59),
    _Unit(0, 23),
    _Unit(1, 31),
    _Unit(1, 12, _MONTHS),
    _Unit(0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat")),
)


@cache
def _zones() -> frozenset[str]:
    return frozenset(resources.files("tzdata").joinpath("zones").read_text().split())


def check_time_zone(name: str) -> None:
    if name not in _zones():
        raise ValueError(f"unknown time zone {name}")


def check_schedule(schedule: str) -> None:
    if schedule.startswith(("TZ=", "CRON_TZ=")):
        setting, space, schedule = schedule.partition(" ")
        zone = setting.partition("=")[2]
        if not space:
            raise ValueError("invalid schedule format: a time zone with no schedule after it")
        if zone not in ("", "Local") and zone not in _zones():
            raise ValueError(f"provided bad location {zone}: unknown time zone {zone}")
        schedule = schedule.strip()
    if schedule.startswith("@every "):
        try:
            parse_duration(schedule.removeprefix("@every "))
        except ValueError as error:
            raise ValueError(f"failed to parse duration {schedule}: {error}") from None
    elif not schedule.startswith("@"):
        fields = schedule.split()
        if len(fields) != len(_UNITS):
            raise ValueError(
                f"expected exactly 5 fields, found {len(fields)}: [{' '.join(fields)}]"
            )
        for field, unit in zip(fields, _UNITS, strict=True):
            for term in filter(None, field.split(",")):
                _check_term(term, unit)
    elif schedule not in _DESCRIPTORS:
        raise ValueError(f"unrecognized descriptor: {schedule}")


def _check_term(term: str, unit: _Unit) -> None:
    span, *steps = term.split("/")
    ends = span.split("-")
    if ends[0] in ("*", "?"):
        first, last = unit.low, unit.high
    else:
        first = _number(ends[0], unit)
        if len(ends) > 2:
            raise ValueError(f"too many hyphens: {term}")
        # "5/15" runs from 5 to the end.
        last = _number(ends[1], unit) if len(ends) == 2 else unit.high if steps else first
    if len(steps) > 1:
        raise ValueError(f"too many slashes: {term}")
    step = _number(steps[0], _UNITS[0]) if steps else 1
    if first < unit.low:
        raise ValueError(f"beginning of range ({first}) below minimum ({unit.low}): {term}")
    if last > unit.high:
        raise ValueError(f"end of range ({last}) above maximum ({unit.high}): {term}")
    if first > last:
        raise ValueError(f"beginning of range ({first}) beyond end of range ({last}): {term}")
    if not step:
        raise ValueError(f"step of range should be a positive number: {term}")


def _number(text: str, unit: _Unit) -> int:
    if text.lower() in unit.names:
        return unit.low + unit.names.index(text.lower())
    if not re.fullmatch("[+-]?[0-9]{1,18}", text):
        problem = "value out of range" if re.fullmatch("[+-]?[0-9]+", text) else "invalid syntax"
        raise ValueError(
            f"failed to parse int from {text}: strconv.Atoi: parsing {quote(text)}: {problem}"
        )
    if int(text) < 0:
        raise ValueError(f"negative number ({int(text)}) not allowed: {text}")
    return int(text)
