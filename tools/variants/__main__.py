"""Sends one-field variants of valid objects to both servers as dry runs, and lists disagreements.

A line that starts with - is the reference's alone, and one with + is pinnace's.
"""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from tests.support import cluster
from tests.support.places import REFERENCE_BIN
from tools.variants.comparison import Disagreement, choose, disagreements, reference_answers
from tools.variants.seed import all_seeds
from tools.variants.trial import SeedRefused, Trial


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.variants", description=__doc__)
    add = parser.add_argument
    add("-k", default="", metavar="REGEX", help='seeds, by title: "Service v1 headless"')
    add("-m", default="", metavar="TEXT", help='variants, by text: "update: spec.ports"')
    add("--sample", type=int, default=0, metavar="N", help="only N variants of each seed")
    add("--seed", type=int, default=0, help="draws another sample")
    add("--fields", type=int, default=1, metavar="N", help="change N fields at once")
    add("--odd", action="store_true", help="try odd texts in place of the usual changes")
    add("--show", type=int, default=10, metavar="N", help="sorts of disagreement for each seed")
    add("--print", action="store_true", help="print the reference's answers, and ask no other")
    add("--count", action="store_true", help="only count the variants")
    add("--cache", type=Path, default=REFERENCE_BIN.parent / "variants", metavar="FOLDER",
        help="of the reference's answers (default: %(default)s)")  # fmt: skip
    return parser.parse_args()


def report(found: Sequence[Disagreement], limit: int) -> None:
    """Disagreements that differ only in the values that they quote are shown once."""
    sorts: dict[str, list[Disagreement]] = {}
    for each in found:
        outline = "\n".join([*each.reference[:2], "", *each.pinnace[:2]])
        sorts.setdefault(re.sub(r'"[^"\n]*"|-?[0-9]+', "", outline), []).append(each)
    for first, *rest in list(sorts.values())[:limit]:
        print(f"  {first.variant}" + (f"  (and {len(rest)} like it)" if rest else ""))
        print_lines("-", first.reference)
        print_lines("+", first.pinnace)


def print_lines(mark: str, lines: Sequence[str]) -> None:
    for line in lines[:4]:
        print(f"    {mark} {re.sub('x{20,}', 'xx..', line)[:260]}")
    if len(lines) > 4:
        print(f"    {mark} and {len(lines) - 4} more")


def main() -> int:
    options = parse_arguments()
    seeds = [seed for seed in all_seeds() if re.search(options.k, seed.title)]
    tried = failed = 0
    with ExitStack() as servers:
        server = cache(lambda kind: servers.enter_context(cluster.start(kind)))
        for seed in seeds:
            variants = choose(
                seed, options.m, options.sample, options.seed, options.fields, options.odd
            )
            tried += len(variants)
            if options.count:
                print(f"{seed.title}: {len(variants)}")
            if options.count or not variants:
                continue
            try:
                expected = reference_answers(
                    lambda: server("reference"), seed, variants, options.cache
                )
                if options.print:
                    for variant, lines in expected.items():
                        print(f"{seed.title}: {variant}")
                        print_lines("-", lines)
                    continue
                actual = Trial(server("pinnace"), seed).answers(variants)
            except SeedRefused as error:
                print(f"{seed.title}: refused: {error}")
                failed += len(variants)
                continue
            if found := list(disagreements(expected, actual)):
                print(f"{seed.title}: {len(found)} of {len(variants)} disagree", flush=True)
                report(found, options.show)
            failed += len(found)
        if failed and not options.print:
            log = server("pinnace").log()
            print(*dict.fromkeys(re.findall(r".*\n.*\n(?:.*\^\n)?\t\w+Error.*", log)), sep="\n")
    outcome = "" if options.print or options.count else f", {failed} disagree"
    print(f"{tried} variants of {len(seeds)} seeds{outcome}")
    return 0 if tried and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
