"""Checks a history against a model. Each validator yields what it finds wrong."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from math import inf

from tests.histories.record import Operation

ABSENT = ""
IMPOSSIBLE = None


def violations(history):
    """By the name of the guarantee that is broken."""
    found = {check.__name__: list(check(history)) for check in VALIDATORS}
    return {name: problems for name, problems in found.items() if problems}


# Reads and writes


def step(state, op):
    """The model: one key's token after this operation, if it can have ended as it did."""
    applies = state == {"create": ABSENT, "swap": op.expects}.get(op.verb, state or IMPOSSIBLE)
    after = {"get": state, "delete": ABSENT}.get(op.verb, op.token)
    if op.end == inf:
        return after if applies else IMPOSSIBLE
    if op.answer is None:
        return state if not applies and (op.code == 404) == (state == ABSENT) else IMPOSSIBLE
    if op.verb in ("get", "delete"):
        return after if state == op.answer.token else IMPOSSIBLE
    return (
        after if applies and (op.answer.before, op.answer.token) == (state, after) else IMPOSSIBLE
    )


def linearizable(history):
    """Lists and events count as reads: a watcher too may see only what really came to be."""
    by_key = defaultdict(list)
    for op in history.operations:
        by_key[op.key].append(op)
    for listing in history.listings:
        items = {item.key: item for item in listing.items}
        for key in by_key.keys() | items.keys():
            read = Operation(
                "get", key, listing.start, listing.end, code=404, answer=items.get(key)
            )
            by_key[key].append(read)
    sent = {op.token: op.start for op in history.operations}
    for _, version, time in _events(history):
        start = sent.get(version.token, time)
        by_key[version.key].append(Operation("get", version.key, start, time, answer=version))
    for key, operations in by_key.items():
        if stuck := _search(sorted(operations, key=lambda op: op.start)):
            yield f"no order of the operations on {key} explains {stuck}"


def _search(operations):
    """Wing and Gong's search. Returns the operation that no order gets past, if there is one."""
    known = [op for op in operations if op.end < inf]
    unknown = [op for op in operations if op.end == inf]
    stack, tried, furthest = [(ABSENT, 0, 0)], set(), 0
    while stack:
        state, done, landed = position = stack.pop()
        if position in tried:
            continue
        tried.add(position)
        first = (~done & (done + 1)).bit_length() - 1
        if first == len(known):
            return None
        furthest = max(furthest, first)
        moves, horizon = [], inf  # whatever starts after a pending operation ends must follow it
        for index in range(first, len(known)):
            op = known[index]
            if op.start > horizon:
                break
            if not done >> index & 1:
                horizon = min(horizon, op.end)
                if (after := step(state, op)) is not IMPOSSIBLE:
                    moves.append((after, done | 1 << index, landed))
        if reads := [move for move in moves if move[0] == state]:
            stack.append(reads[0])  # a read that fits now can only gain by going first
            continue
        for index, op in enumerate(unknown):
            after = step(state, op)
            if op.start <= horizon and not landed >> index & 1 and after is not IMPOSSIBLE:
                stack.append((after, done, landed | 1 << index))
        stack += moves
    return known[furthest]


def one_revision_each(history):
    changes = _changes(history)
    for revision, count in Counter(version.revision for version, _ in changes).items():
        if count > 1:
            yield f"revision {revision} stands for {count} changes"
    for (token, _), count in Counter((version.token, gone) for version, gone in changes).items():
        if count > 1:
            yield f"{token} was seen at {count} revisions"


def revisions_follow_time(history):
    answered = [op for op in history.operations if op.answer]
    seen = [(op.end, op.answer.revision) for op in answered]
    seen += [(listing.end, listing.revisions[0]) for listing in history.listings]
    seen += [(e.time, e.version.revision) for stream in history.streams for e in stream.events]
    seen.sort()
    highest = [0, *accumulate((revision for _, revision in seen), max)]
    asked = [(op.start, op.answer.revision - 1) for op in answered if op.verb != "get"]
    asked += [(listing.start, listing.revisions[0]) for listing in history.listings]
    for start, based_on in asked:
        if based_on < (already := highest[bisect_left(seen, (start,))]):
            yield f"a request was served at revision {based_on} after {already} had been seen"


def lists_are_snapshots(history):
    changes = sorted(_changes(history), key=lambda change: change[0].revision)
    unsure = {op.key for op in history.operations if op.verb == "delete" and op.end == inf}
    for listing in history.listings:
        revision, keys = listing.revisions[0], [item.key for item in listing.items]
        if set(listing.revisions) != {revision} or keys != sorted(set(keys)):
            yield f"pages at {listing.revisions} gave {keys}"
        latest = {v.key: None if gone else v for v, gone in changes if v.revision <= revision}
        items = {item.key: item for item in listing.items}
        for key in latest.keys() | items.keys():
            if items.get(key) != latest.get(key) and (key in items or key not in unsure):
                yield f"the list at {revision} has {items.get(key)}, and not {latest.get(key)}"


# Watches


def ordered(history):
    for stream in history.streams:
        for earlier, later in pairwise(_revisions(stream)):
            if later < earlier:
                yield f"a watch sent revision {later} after {earlier}"


def unique(history):
    for stream in history.streams:
        for revision, count in Counter(_revisions(stream)).items():
            if count > 1:
                yield f"a watch sent revision {revision} {count} times"


def no_gaps(history):
    known = {version.revision for version, _ in _changes(history)}
    for stream in history.streams:
        sent = _revisions(stream)
        if missed := sent and {r for r in known if sent[0] < r < sent[-1]} - set(sent):
            yield f"a watch left out revisions {sorted(missed)}"


def resumable(history):
    """A watch from a revision starts with the very next change."""
    known = {version.revision for version, _ in _changes(history)}
    for stream in history.streams:
        sent = _revisions(stream)
        if sent and (sent[0] <= stream.since or any(stream.since < r < sent[0] for r in known)):
            yield f"a watch from {stream.since} began with {sent[0]}"


def no_bookmark_ahead(history):
    known = {version.revision for version, _ in _changes(history)}
    for stream in history.streams:
        last = stream.since
        for kind, version, _ in stream.events:
            if kind != "BOOKMARK":
                last = version.revision
            elif version.revision < last or any(last < r <= version.revision for r in known):
                yield f"a bookmark at {version.revision} followed revision {last}"


def true_to_type(history):
    for kind, version, _ in _events(history):
        if kind != "DELETED" and (kind == "ADDED") != (version.before == ABSENT):
            yield f"{version} came as {kind}"


VALIDATORS = (
    linearizable, one_revision_each, revisions_follow_time, lists_are_snapshots,
    ordered, unique, no_gaps, resumable, no_bookmark_ahead, true_to_type,
)  # fmt: skip


def _events(history):
    return [e for stream in history.streams for e in stream.events if e.type != "BOOKMARK"]


def _revisions(stream):
    return [event.version.revision for event in stream.events if event.type != "BOOKMARK"]


def _changes(history):
    """Every change that anyone learnt of, and whether it was a deletion."""
    return (
        {(op.answer, op.verb == "delete") for op in history.operations if op.answer}
        | {(item, False) for listing in history.listings for item in listing.items}
        | {(version, kind == "DELETED") for kind, version, _ in _events(history)}
    )
