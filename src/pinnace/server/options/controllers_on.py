"""For `pinnace up` and the test server, in which the built-in controllers are on by default."""

from pinnace.server.options.parser import Options


def turn_controllers_on(options: Options) -> None:
    """All but those that --controllers leaves out, unless it names some to run or is empty."""
    words = options.controllers
    if "controllers" not in options.given or (words and all(w.startswith("-") for w in words)):
        options.controllers = ("*", *words)
