"""Fuzzes pinnace's parsers, and then a server of its own on loopback, and lists the faults."""

import argparse
import sys

from tests.fuzz.answers import try_answers
from tests.fuzz.parsers import PARSERS
from tests.fuzz.requests import try_server
from tests.fuzz.trials import try_parser
from tests.support import cluster

ON_A_SERVER = {"requests": try_server, "webhook-answers": try_answers}
NAMES = [*PARSERS, *ON_A_SERVER]

arguments = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
arguments.add_argument("names", nargs="*", help=f"some of: {', '.join(NAMES)}")
arguments.add_argument("--inputs", type=int, default=20_000, help="for each")
arguments.add_argument("--seed", type=int, default=0)
arguments.add_argument("--storage", choices=("pinnace", "pinnace-etcd"), default="pinnace")
given = arguments.parse_args()
if unknown := set(given.names) - set(NAMES):
    arguments.error(f"there is no parser called {min(unknown)}")

faults = 0
for name in given.names or NAMES:
    if name in ON_A_SERVER:
        with cluster.start(given.storage) as server:
            tally = ON_A_SERVER[name](server, given.seed, given.inputs)
    else:
        tally = try_parser(PARSERS[name], given.seed, given.inputs)
    print(f"{name}: {tally.tried} tried, {tally.accepted} accepted, {len(tally.faults)} faults")
    for where, example in tally.faults.items():
        print(f"  {where}\n    {example[:3000]}")
    sys.stdout.flush()
    faults += len(tally.faults)
sys.exit(bool(faults))
