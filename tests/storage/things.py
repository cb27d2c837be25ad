"""Small objects to store, and ways to look at them."""

import asyncio

from pinnace.meta.selectors import FieldSelector, LabelSelector
from pinnace.storage.selection import Selection


def thing(key, value="", labels=None, node=""):
    namespace, _, name = key.rpartition("/")
    metadata = {"name": name, "namespace": namespace, "uid": "u", "labels": labels}
    return {
        "apiVersion": "example.com/v1",
        "kind": "Thing",
        "metadata": {name: held for name, held in metadata.items() if held},
        "spec": {"nodeName": node, "value": value},
    }


def fields_of(obj):
    return {"spec.nodeName": obj["spec"]["nodeName"]}


async def save(things, key, value="", labels=None, node="", ttl=None):
    obj = thing(key, value, labels, node)
    return await things.put(obj, fields_of(obj), await things.latest(key), ttl)


def where(namespace="", labels="", fields=""):
    return Selection(namespace, LabelSelector.parse(labels), FieldSelector.parse(fields))


def keys(page):
    return [record.key for record in page.records]


async def drain(watch):
    """Every event up to now."""
    watch.stop()
    return [event async for batch in watch for event in batch]


def told(events):
    return [(kind, record.key) for kind, record in events]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)
