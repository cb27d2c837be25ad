"""Copies all objects between the embedded store and etcd, with revisions that only go up."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from time import monotonic

from pinnace.meta import clock
from pinnace.server.folder import DEFAULT_FOLDER, Folder
from pinnace.server.options.parser import Options
from pinnace.server.storage import encryption_of, etcd_backend
from pinnace.storage.backend import Backend
from pinnace.storage.errors import Stale, StorageError
from pinnace.storage.record import Record
from pinnace.storage.sqlite import database
from pinnace.storage.sqlite.backend import SqliteBackend, row_of
from pinnace.storage.store import Limits, Store

Say = Callable[[str], None]
_Objects = list[tuple[str, Record]]

_AT_ONCE = 64
_MOST_PADDING = 2_000_000  # revisions; etcd makes a few thousand a second
_PADDING_KEY = b"pinnace_migrate"


async def to_etcd(options: Options, say: Say) -> None:
    folder, encryption = options.data_dir or DEFAULT_FOLDER, encryption_of(options)
    if not (folder / database.FILE_NAME).exists():
        raise StorageError(f"there is no store in {folder}: name its folder with --data-dir")
    etcd = etcd_backend(options, encryption)
    async with _opened(SqliteBackend(folder, encryption)) as source:
        objects = _objects(source)
        async with _opened(etcd) as target:
            if etcd.foreign or any(len(c) or c.unreadable for c in target.collections.values()):
                raise StorageError(
                    f"etcd is not empty under {options.etcd_prefix}: choose another --etcd-prefix, "
                    "or delete what is there"
                )
            lacking = source.revision - target.revision
            if lacking > _MOST_PADDING:
                raise StorageError(
                    f"etcd is {lacking} revisions behind the store, too many to make up by "
                    "writing: start it from a snapshot of itself, restored with `etcdctl snapshot "
                    f"restore --bump-revision {lacking} --mark-compacted`"
                )
            padding = (etcd.client.put(_PADDING_KEY, b"") for _ in range(lacking))
            await _run(padding, lacking, "Moving etcd's revision forward", say)
            if lacking > 0:
                await etcd.client.put(_PADDING_KEY, None)
            copies = (_copy(target, name, record, options.event_ttl) for name, record in objects)
            await _run(copies, len(objects), "Copying objects", say)
        await _check(objects, source.revision, etcd_backend(options, encryption), say)


async def to_embedded(options: Options, say: Say) -> None:
    encryption = encryption_of(options)
    etcd = etcd_backend(options, encryption)
    async with _opened(etcd) as source:
        objects, revision = _objects(source), source.revision
        for collection in source.collections.values():
            for why in collection.unreadable.values():
                raise StorageError(why)
        for (name, key), unknown in etcd.newer.items():
            raise StorageError(f"{name} {key!r} has fields from a newer release: {unknown[0]}")
        if not objects:
            raise StorageError(
                f"etcd has no objects under {options.etcd_prefix}: see --etcd-prefix"
            )
        folder = Folder(options)()
        path = folder / database.FILE_NAME
        if path.exists():
            async with _opened(SqliteBackend(folder, encryption)) as target:
                if _objects(target):
                    raise StorageError(f"the store in {folder} is not empty: choose another folder")
                revision = max(revision, target.revision)
        say(f"Copying {len(objects)} objects")
        rows = []
        for number, (name, record) in enumerate(objects, revision + 1):
            copy = record.at(number)
            copy.expires = clock.now() + options.event_ttl if name == "events" else None
            rows.append(row_of(name, copy, encryption))
        with database.explained(path), database.locked(folder):
            database.create(path, rows, revision + len(rows))
        await _check(objects, revision, SqliteBackend(folder, encryption), say)
        if etcd.foreign:
            say(f"Warning: {etcd.foreign} keys of kinds that pinnace does not serve stay in etcd")
        await source.catch_up()
        if _objects(source) != objects:
            say("Warning: etcd has changed since the copy was taken: a server is still using it")


@asynccontextmanager
async def _opened(backend: Backend) -> AsyncIterator[Store]:
    store = Store(backend, Limits(tidy_seconds=1e9))  # nothing is to expire meanwhile
    await store.open()
    try:
        yield store
    finally:
        await store.close()


def _objects(store: Store) -> _Objects:
    return [
        (name, record)
        for name, collection in sorted(store.collections.items())
        if name != "masterleases"  # they say which servers are running, and none is
        for record in collection.table.records.values()
    ]


async def _copy(target: Store, name: str, record: Record, event_ttl: float) -> None:
    ttl = event_ttl if name == "events" else None
    try:
        await target.collection(name).put(record.load(), record.fields, None, ttl)
    except (Stale, StorageError) as error:
        why = str(error) or "somebody else has just written it"
        raise StorageError(
            f"cannot copy {name} {record.key!r}: {why}; empty etcd before you try again"
        ) from None


async def _run(jobs: Iterable[Awaitable[object]], count: int, title: str, say: Say) -> None:
    done, said = 0, monotonic()

    async def work() -> None:
        nonlocal done, said
        for job in jobs:
            await job
            done += 1
            if monotonic() > said + 2 or done == count:
                said = monotonic()
                say(f"{title}: {done} of {count}")

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(_AT_ONCE):
                workers.create_task(work())
    except* StorageError as errors:
        raise errors.exceptions[0] from None


async def _check(objects: _Objects, revision: int, backend: Backend, say: Say) -> None:
    """Reads the target afresh, as a server would."""
    async with _opened(backend) as target:
        for name, record in objects:
            copy = target.collection(name).get(record.key)
            if not (copy and copy.revision > revision and _holds(copy, record)):
                raise StorageError(
                    f"the copy of {name} {record.key!r} differs: do not use the target"
                )
        if len(_objects(target)) != len(objects):
            raise StorageError("somebody else has written to the target: do not use it")
        say(f"Checked {len(objects)} objects; revision {revision} became {target.revision}")


def _holds(copy: Record, original: Record) -> bool:
    return copy.load() == original.at(copy.revision).load()
