"""Compacts etcd by `kube-apiserver`'s protocol, so that replicas of either kind take turns."""

import asyncio

from pinnace.meta import log
from pinnace.storage.errors import StorageError
from pinnace.storage.etcd.client import Client, pb

_KEY = b"compact_rev_key"


async def compact_forever(client: Client, interval: float) -> None:
    """Whoever raises the key's version compacts, up to the revision that it saw an interval ago."""
    version = revision = 0
    while True:
        await asyncio.sleep(interval)
        claim = pb.TxnRequest(
            compare=[{"key": _KEY, "target": pb.Compare.VERSION, "version": version}],
            success=[{"request_put": {"key": _KEY, "value": b"%d" % revision}}],
            failure=[{"request_range": {"key": _KEY}}],
        )
        try:
            answer = await client.txn(claim)
            earlier, revision = revision, answer.header.revision
            if answer.succeeded:
                version += 1
                if earlier:
                    await client.compact(earlier)
            else:
                version = sum(kv.version for kv in answer.responses[0].response_range.kvs)
        except StorageError as error:
            log.warning("Could not compact etcd", err=error)
