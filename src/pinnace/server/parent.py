"""Ties a process's life to its parent's, however the parent ends."""

import os
import threading
import time
from collections.abc import Callable

_CHECK_SECONDS = 0.1


def when_orphaned(parent: int, end: Callable[[], object]) -> None:
    """Calls `end` in a thread. A pipe would not do: every fork of the parent holds it open."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_CHECK_SECONDS)
        end()

    threading.Thread(target=watch, daemon=True).start()
