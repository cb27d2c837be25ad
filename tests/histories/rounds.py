"""Rounds of load on real servers, each with one fault in the middle and a check at its end."""

import random
import signal
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from time import sleep
from types import SimpleNamespace

from tests.histories.checker import violations
from tests.histories.clients import Crowd, call, send, version_of
from tests.storage.etcd_cluster import running_etcd
from tests.storage.every_kind import eventually, status_of
from tests.support import cluster

FAULTS = {
    "memory": ("flood_history",),
    "sqlite": ("kill_server", "stop_server", "flood_history"),
    "etcd": (
        "kill_server", "kill_leader", "pause_leader", "lose_quorum", "compact_past_a_watch",
        "flood_history",
    ),
}  # fmt: skip


@contextmanager
def trial(backend, seed):
    """On etcd: three members and two replicas."""
    with ExitStack() as stack:
        etcd = None
        if backend == "etcd":
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            etcd = stack.enter_context(running_etcd(folder, 3))
            beside = SimpleNamespace(etcd_url=",".join(etcd.urls))
            starts = [
                cluster.start("pinnace-etcd", [f"--advertise-address=192.0.2.{n}"], beside=beside)
                for n in (1, 2)
            ]
        else:
            starts = [cluster.start("pinnace", ["--in-memory"] if backend == "memory" else [])]
        yield Trial([stack.enter_context(start) for start in starts], etcd, seed)


class Trial:
    def __init__(self, servers, etcd, seed):
        self.servers, self.etcd, self.rng = servers, etcd, random.Random(seed)
        self.counts = Counter()
        self._finals = {}

    def round(self, fault):
        """Returns the history, which has passed every validator."""
        namespace = self._namespace(f"round-{len(self._finals)}")
        with Crowd(self.servers, namespace, self.rng.random()) as crowd:
            crowd.advance(self.rng.randint(20, 80))
            getattr(self, fault)(crowd)
            crowd.advance(40)
        history = crowd.history
        assert not (found := violations(history)), f"after {fault}: {found}"
        self._finals[crowd.path] = crowd.final
        events = Counter(event.type for stream in history.streams for event in stream.events)
        self.counts.update({
            fault: 1,
            "operations": len(history.operations),
            "acknowledged writes": crowd.acknowledged,
            "unknown outcomes": sum(op.code in (0, 504) for op in history.operations),
            "paged lists": len(history.listings),
            "bookmarks": events.pop("BOOKMARK", 0),
            "events": events.total(),
            "expired watches": crowd.expiries,
        })  # fmt: skip
        return history

    def check_earlier_rounds(self):
        """Later faults have left what they ended with alone."""
        for server in self.servers:
            server.wait_until_ready()
            assert "Traceback" not in server.log(), server.log()[-5000:]
            with closing(server.connect()) as connection:
                for path, final in self._finals.items():
                    assert list(map(version_of, call(connection, "GET", path)[1]["items"])) == final

    def _namespace(self, name):
        self.servers[0].wait_until_ready()
        with closing(self.servers[0].connect()) as connection:
            made = call(connection, "POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        assert made[0] in (201, 409), made
        return name

    # The faults

    def kill_server(self, crowd):
        self.rng.choice(self.servers).restart(signal.SIGKILL)

    def stop_server(self, crowd):
        self.rng.choice(self.servers).restart(signal.SIGTERM)

    def flood_history(self, crowd):
        """Pushes all that a napping watcher has yet to see out of the history."""
        crowd.napping.set()
        crowd.advance(40)
        path = f"/api/v1/namespaces/{self._namespace('flood')}/serviceaccounts"
        with closing(self.servers[0].connect()) as connection:
            call(connection, "POST", path, {"metadata": {"name": "large"}})
            for number in range(210):
                notes = {"filler": f"{number:05}" * 50_000}
                body = {"metadata": {"name": "large", "annotations": notes}}
                assert call(connection, "PUT", f"{path}/large", body)[0] == 200
        crowd.napping.clear()

    def kill_leader(self, crowd):
        leader = self.etcd.leader()
        self.etcd.kill(leader)
        crowd.advance(40)
        self.etcd.launch(leader)
        self.etcd.leader()

    def pause_leader(self, crowd):
        with _paused(self.etcd.members[self.etcd.leader()]):
            sleep(2.5)  # longer than an election takes to begin
            self._write_through(self.servers[0])

    def lose_quorum(self, crowd):
        """Meanwhile each replica says that it is not ready, and tells clients to try again."""
        lost = self.rng.sample(sorted(self.etcd.members), 2)
        for number in lost:
            self.etcd.kill(number)
        for server in self.servers:
            eventually(lambda server=server: status_of(server, "/readyz") == 500)
            for request in (("GET", crowd.path), ("POST", crowd.path, {"metadata": {"name": "x"}})):
                with closing(server.connect()) as connection:
                    send(connection, *request)
                    refusal = connection.getresponse()
                    assert (refusal.status, refusal.headers["Retry-After"]) == (503, "1")
            assert status_of(server, f"{crowd.path}?resourceVersion=0") == 200
        for number in lost:
            self.etcd.launch(number)
        self.etcd.leader()

    def compact_past_a_watch(self, crowd):
        """A paused replica's connections are cut, so that it must watch anew from where it was."""
        server, reloads = self.servers[1], self.servers[1].log().count("all of etcd again")
        with _paused(server.processes["server"]):
            for number in self.etcd.members:
                self.etcd.kill(number)
            for number in self.etcd.members:
                self.etcd.launch(number)
            for _ in range(3):
                self._write_through(self.servers[0])
            self.etcd.compact()
        self._write_through(server)
        assert server.log().count("all of etcd again") > reloads

    def _write_through(self, server):
        body = {"metadata": {"generateName": "proof-"}}
        for _ in range(300):
            with closing(server.connect()) as connection:
                if call(connection, "POST", "/api/v1/namespaces/default/secrets", body)[0] == 201:
                    return
            sleep(0.1)
        raise TimeoutError("writes no longer succeed")


@contextmanager
def _paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)
