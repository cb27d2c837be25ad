"""`python -m pinnace.testing.host PARENT_PID FOLDER [FLAG ...]`, as `Server` runs it."""

import gc
import os
import shutil
import sys
import threading
import time

from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import parse_options

_CHECK_SECONDS = 0.1


def _die_with(parent: int, folder: str) -> None:
    """Not by a pipe's closing: every fork of the parent would hold it open."""
    while os.getppid() == parent:
        time.sleep(_CHECK_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(parent: str, folder: str, *flags: str) -> None:
    threading.Thread(target=_die_with, args=(int(parent), folder), daemon=True).start()
    gc.disable()  # imports make no garbage; the server turns it on again once it has started
    from pinnace.server.process import run
    from pinnace.testing.host.host import Host

    try:
        run(parse_options(flags), Host)
    except OptionError as error:
        sys.exit(str(error))


main(*sys.argv[1:])
