"""`pinnace up`."""

from pinnace.cli import serve
from pinnace.server.options.controllers_on import turn_controllers_on


def main(words: list[str]) -> int:
    return serve.main(words, "pinnace up", turn_controllers_on)
