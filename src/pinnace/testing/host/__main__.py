"""`python -m pinnace.testing.host PARENT_PID FOLDER [FLAG ...]`, as `Server` runs it."""

import gc
import os
import shutil
import sys
from functools import partial

from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import parse_options
from pinnace.server.parent import when_orphaned


def _vanish(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main(parent: str, folder: str, *flags: str) -> None:
    when_orphaned(int(parent), partial(_vanish, folder))
    gc.disable()  # imports make no garbage; the server turns it on again once it has started
    from pinnace.server.process import run
    from pinnace.testing.host.host import Host

    try:
        run(parse_options(flags), Host)
    except OptionError as error:
        sys.exit(str(error))


main(*sys.argv[1:])
