"""Runs a parser on seeded inputs, and counts what becomes of them."""

import re
import signal
import traceback
from dataclasses import dataclass, field
from random import Random

HANG_SECONDS = 5  # of CPU, so that a busy machine is not taken for a hang


class Hang(BaseException):
    pass


@dataclass
class Tally:
    tried: int = 0
    accepted: int = 0
    faults: dict = field(default_factory=dict)  # by where it arose: one input that shows it


def logged_faults(server):
    traces = re.findall(r"Traceback.*\n(?:\s.*\n)*", server.log())
    return {"\n".join(trace.splitlines()[-7:]): "(in the server's log)" for trace in traces}


def _hang(*_):
    raise Hang


def try_parser(parser, seed, count):
    """`seed` may also be a Random."""
    random, tally = seed if isinstance(seed, Random) else Random(seed), Tally(count)
    former = signal.signal(signal.SIGVTALRM, _hang)
    for _ in range(count):
        given = parser.make(random)
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        try:
            parser.use(given)
            tally.accepted += 1
        except parser.refusals:
            pass
        except (Exception, Hang) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
            tally.faults[where] = min(repr(given), tally.faults.get(where, repr(given)), key=len)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, former)
    return tally
