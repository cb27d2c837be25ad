"""pinnace with two bugs planted in it: gets that are stale, and watches that skip."""

import sys

from pinnace.cli.main import main
from pinnace.registry import reading
from pinnace.storage.watch import Watch

true_get, true_read, first_answers = reading.get, Watch._read, {}


async def stale_get(call, resource, *rest):
    record = await true_get(call, resource, *rest)
    return first_answers.setdefault(record.key, record) if record.name[0] == "k" else record


def skipping_read(watch):
    return [event for event in true_read(watch) if event.record.name != "k0"]


reading.get, Watch._read = stale_get, skipping_read
sys.exit(main())
