"""Flags for where objects are kept."""

from pathlib import Path

from pinnace.server.options.flag import Seconds, flag


class Storage:
    """Storage"""

    data_dir: Path | None = flag(None, "The folder of the store; ./.pinnace unless given.")
    in_memory: bool = flag(False, "Keep nothing: every start is empty.")
    event_ttl: Seconds = flag(3600.0, "How long Events are kept.")
