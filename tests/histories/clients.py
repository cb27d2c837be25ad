"""Clients that work on a few ServiceAccounts at once, and record what they see.

That kind is small, and answers a delete with the object at the revision of its deletion.
"""

import http.client
import itertools
import json
import random
import threading
from contextlib import closing, suppress
from time import monotonic, sleep

from tests.histories.record import Event, History, Listing, Operation, Stream, Version

KEYS = [f"k{number}" for number in range(6)]
BROKEN = (OSError, http.client.HTTPException)
_VERBS = ["get"] * 3 + ["create", "swap", "swap", "patch", "patch", "patch", "delete", "list"]
_METHODS = {"get": "GET", "create": "POST", "swap": "PUT", "patch": "PATCH", "delete": "DELETE"}


def send(connection, method, path, body=None):
    media = "application/json-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": "Bearer admin", "Content-Type": media}
    text = None if body is None else json.dumps(body, separators=(",", ":"))
    connection.request(method, path, text, headers)


def call(connection, method, path, body=None):
    send(connection, method, path, body)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def version_of(obj):
    metadata = obj["metadata"]
    notes = metadata.get("annotations", {})
    revision = int(metadata["resourceVersion"])
    return Version(metadata.get("name"), revision, notes.get("token"), notes.get("before"))


class Crowd:
    """Runs its clients for the length of a `with` block, each on any of the servers."""

    def __init__(self, servers, namespace, seed, writers=5):
        self.history = History()
        self.path = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        self.acknowledged = self.expiries = 0
        self.napping = threading.Event()  # while set, one watcher stays away
        self._servers, self._tokens = servers, itertools.count()
        self._writing, self._last_revision, self._failures = True, None, []
        self._signed_off = threading.Event()
        rng = random.Random(seed)
        self._writers = [self._thread(self._work, rng) for _ in range(writers)]
        self._watchers = [self._thread(self._watch, rng, style) for style in ("steady", "restless")]

    def __enter__(self):
        for thread in (*self._watchers, *self._writers):
            thread.start()
        return self

    def __exit__(self, failure, *_):
        self._writing = False
        self.napping.clear()
        for thread in self._writers:
            thread.join()
        try:
            if not failure:
                self._sign_off()
        finally:
            self._last_revision = self._last_revision or 0
            self._signed_off.set()
            for thread in self._watchers:
                thread.join(60)
        assert not any(thread.is_alive() for thread in self._watchers), "a watch has fallen silent"
        if self._failures:
            raise self._failures[0]

    def advance(self, writes):
        """Waits until so many more writes have been acknowledged."""
        wanted, deadline = self.acknowledged + writes, monotonic() + 90
        while self.acknowledged < wanted and not self._failures:
            assert monotonic() < deadline, "writes no longer succeed"
            sleep(0.005)

    def _thread(self, work, rng, *arguments):
        def run(rng):
            try:
                work(rng, *arguments)
            except Exception as error:
                self._failures.append(error)

        return threading.Thread(target=run, args=[random.Random(rng.random())], daemon=True)

    def _sign_off(self):
        """A last write, which every watcher must come to see, and a last look at everything."""
        deadline = monotonic() + 90
        for attempt in itertools.count():
            assert monotonic() < deadline, "the last write does not succeed"
            with suppress(*BROKEN), closing(self._servers[0].connect()) as connection:
                op = self._operate(connection, "create", f"last-{attempt}", None)
                if op.answer and (listing := self._list(lambda: connection)):
                    self._last_revision, self.final = op.answer.revision, listing.items
                    return
            sleep(0.05)

    def _work(self, rng):
        connections = [server.connect() for server in self._servers]
        known = {}

        def connected():
            connection = rng.choice(connections)
            if connection.sock is None:
                connection.connect()  # so that a refusal is known to have sent nothing
            return connection

        while self._writing:
            verb, key = rng.choice(_VERBS), rng.choice(KEYS)
            try:
                if verb == "list":
                    self._list(connected)
                elif verb != "swap" or key in known:
                    op = self._operate(connected(), verb, key, known.get(key), rng.random() < 0.02)
                    if op.answer and verb != "delete":
                        known[key] = op.answer
                    elif op.code >= 500:
                        sleep(0.2)
            except BROKEN:
                for connection in connections:
                    connection.close()
                sleep(0.05)
        for connection in connections:
            connection.close()

    def _operate(self, connection, verb, key, held, vanish=False):
        op = Operation(verb, key, monotonic(), token=f"t{next(self._tokens)}")
        if verb == "swap":
            op.expects = held.token
        request = (
            _METHODS[verb],
            self.path + ("" if verb == "create" else f"/{key}"),
            _body(op, held),
        )
        try:
            if vanish:
                send(connection, *request)
                connection.close()
                return op
            op.code, answer = call(connection, *request)
            assert op.code in (200, 201, 404, 409, 503, 504), answer
            if op.code < 500:
                op.end, op.answer = monotonic(), version_of(answer) if op.code < 300 else None
                self.acknowledged += op.code < 300 and verb != "get"
            return op
        finally:
            # A 503 promises that nothing was done, and a read that failed tells nothing.
            if op.code != 503 and (verb != "get" or 0 < op.code < 500):
                self.history.operations.append(op)

    def _list(self, connected):
        listing, token = Listing(monotonic(), 0, [], []), ""
        while token or not listing.revisions:
            code, page = call(connected(), "GET", f"{self.path}?limit=2&continue={token}")
            if code != 200:
                assert code in (410, 503, 504), page
                return None
            listing.end = listing.end or monotonic()
            listing.revisions.append(int(page["metadata"]["resourceVersion"]))
            listing.items += map(version_of, page["items"])
            token = page["metadata"].get("continue")
        self.history.listings.append(listing)
        return listing

    def _watch(self, rng, style):
        """As an informer does: lists, watches on from where it was, and lists again on a 410."""
        position = None
        while not self._is_done(position):
            if style == "restless" and self.napping.is_set():
                sleep(0.01)
                continue
            try:
                with closing(rng.choice(self._servers).connect()) as connection:
                    if position is None:
                        listing = self._list(lambda: connection)
                        position = listing.revisions[0] if listing else sleep(0.1)
                        continue
                    self.history.streams.append(stream := Stream(position))
                    try:
                        most = rng.randint(1, 30) if style == "restless" else None
                        expired = self._follow(connection, stream, most)
                    finally:
                        position = stream.position
                    if expired:
                        position = None
                        self.expiries += 1
            except BROKEN:
                sleep(0.05)

    def _is_done(self, position):
        return self._last_revision is not None and (position or 0) >= self._last_revision

    def _follow(self, connection, stream, most):
        query = f"watch=1&allowWatchBookmarks=true&timeoutSeconds=3&resourceVersion={stream.since}"
        send(connection, "GET", f"{self.path}?{query}")
        with connection.getresponse() as response:
            assert response.status == 200, response.read()
            for line in itertools.islice(response, most):
                if not line.endswith(b"\n"):
                    break  # the server was killed in the middle of it
                event = json.loads(line)
                if event["type"] == "ERROR":
                    assert event["object"]["code"] == 410, event
                    return True
                version = version_of(event["object"])
                stream.events.append(Event(event["type"], version, monotonic()))
                if (version.key or "").startswith("last-"):
                    self._signed_off.wait(5)
                    break
        return False


def _body(op, held):
    if op.verb == "patch":
        token, before = "/metadata/annotations/token", "/metadata/annotations/before"
        return [
            {"op": "copy", "from": token, "path": before},
            {"op": "replace", "path": token, "value": op.token},
        ]
    metadata = {"name": op.key, "annotations": {"token": op.token, "before": op.expects}}
    if op.verb == "swap":
        metadata["resourceVersion"] = str(held.revision)
    return {"metadata": metadata} if op.verb in ("create", "swap") else None
