"""A server as the whole of a process: its loop, its log and its signals."""

import asyncio
import gc
import shlex
import signal
import sys

import uvloop

from pinnace.meta import log
from pinnace.server.options.parser import Options
from pinnace.server.server import Server

# Above what the requests under way hold, as they leave no cycles; and low enough for short pauses.
_GC_THRESHOLDS = (50_000, 2, 20)


def run(options: Options, kind: type[Server] = Server) -> None:
    """Serves until SIGTERM or SIGINT. Raises OptionError."""
    log.configure(options.v, options.logging_format == "json")
    gc.set_threshold(*_GC_THRESHOLDS)
    sys.setswitchinterval(0.001)  # the loop waits this long for a busy thread
    uvloop.run(_serve(kind(options)))


async def _serve(server: Server) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        await server.start()
        if server.kubeconfig:
            path = shlex.quote(str(server.kubeconfig.resolve()))
            print(
                f"pinnace is ready at {server.url}. To use it:\n\n"
                f"    export KUBECONFIG={path}\n    kubectl get namespaces\n",
                flush=True,
            )
        await stop.wait()
    finally:
        await server.stop()
