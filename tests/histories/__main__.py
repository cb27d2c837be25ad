"""The long run: python -m tests.histories sqlite --rounds 200 --fault kill_server"""

from argparse import ArgumentParser

from tests.histories.rounds import FAULTS, trial

parser = ArgumentParser("python -m tests.histories", description="Checks histories under faults.")
parser.add_argument("backend", choices=FAULTS)
parser.add_argument("--rounds", type=int, default=100)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--fault", action="append", help="only these; all that apply unless given")
given = parser.parse_args()
faults = given.fault or FAULTS[given.backend]
if not set(faults) <= set(FAULTS[given.backend]):
    parser.error(f"the faults for {given.backend} are {', '.join(FAULTS[given.backend])}")

with trial(given.backend, given.seed) as running:
    for number in range(given.rounds):
        running.round(fault := faults[number % len(faults)])
        print(f"round {number + 1}: {fault}: the history holds", flush=True)
    running.check_earlier_rounds()
    for name, count in running.counts.items():
        print(f"{count:9} {name}")
