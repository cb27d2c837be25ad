"""Flags for the log."""

from pinnace.server.options.flag import choice, flag


class Logs:
    """Logs"""

    v: int = flag(0, "How much to log: 3 and above log every request.")
    logging_format: str = flag("text", "text or json.", choice("text", "json"))
