"""The log entry of a slow request, which shows where its time went."""

import random
import time
from collections.abc import Mapping

from pinnace.meta import log
from pinnace.registry.call import Call

SLOW_SECONDS = 0.5
_SHOWN_SECONDS = 0.01  # quicker steps are left out


def log_trace(call: Call, facts: Mapping[str, str], started: float) -> None:
    """`started` is `perf_counter`'s. The call's last step is its end."""
    tag, total = f"Trace[{random.getrandbits(31)}]:", call.steps[-1][1] - started
    title = call.verb.removesuffix("collection").capitalize()
    offset = time.time() - time.perf_counter()

    def at(moment: float, layout: str = "%H:%M:%S") -> str:
        wall = moment + offset
        return f"{time.strftime(layout, time.localtime(wall))}.{int(wall % 1 * 1000):03d}"

    listed = ",".join(f"{name}:{value}" for name, value in sorted(facts.items()))
    lines = [
        f'{tag} "{title}" {listed} ({at(started, "%d-%b-%Y %H:%M:%S")}) '
        f"(total time: {total * 1000:.0f}ms):"
    ]
    for step, moment in call.steps:
        if moment - started >= _SHOWN_SECONDS:
            lines.append(f'{tag} ---"{step}" {(moment - started) * 1000:.0f}ms ({at(moment)})')
        started = moment
    spelt = f"{total:.9f}s" if total >= 1 else f"{total * 1000:.6f}ms"
    log.block([*lines, f"{tag} [{spelt}] [{spelt}] END"])
