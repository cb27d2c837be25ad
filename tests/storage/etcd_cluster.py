"""Real etcd members on loopback, which a test may kill or pause."""

import contextlib
import json
import subprocess
import time

from pinnace.server.options.parser import parse_options
from pinnace.server.storage import encryption_of, etcd_backend
from pinnace.storage.store import Store
from tests.support.cluster import free_port
from tests.support.places import REFERENCE_BIN


class Etcd:
    def __init__(self, folder, size, flags, scheme):
        self.folder, self.flags = folder, flags
        self.urls = [f"{scheme}://127.0.0.1:{free_port()}" for _ in range(size)]
        self.peers = [f"http://127.0.0.1:{free_port()}" for _ in range(size)]
        self.members = {}

    @property
    def flag(self):
        return f"--etcd-servers={','.join(self.urls)}"

    def launch(self, number):
        url, peer = self.urls[number], self.peers[number]
        everyone = ",".join(f"m{n}={each}" for n, each in enumerate(self.peers))
        with (self.folder / f"etcd-{number}.log").open("ab") as log:
            self.members[number] = subprocess.Popen([
                REFERENCE_BIN / "etcd", f"--name=m{number}", f"--data-dir={self.folder}/m{number}",
                f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
                f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster={everyone}", *self.flags,
            ], stdout=log, stderr=log)  # fmt: skip

    def kill(self, number):
        self.members[number].kill()
        self.members[number].wait()

    def ctl(self, *words, stdin=None):
        return etcdctl(",".join(self.urls), *words, stdin=stdin)

    def leader(self):
        """Waits until there is one."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with contextlib.suppress(subprocess.CalledProcessError):
                for number, row in enumerate(json.loads(self.ctl("endpoint", "status", "-wjson"))):
                    if row["Status"]["header"]["member_id"] == row["Status"].get("leader"):
                        return number
            time.sleep(0.05)
        raise TimeoutError("etcd elected no leader")

    def compact(self):
        revision = json.loads(self.ctl("get", "x", "-wjson"))["header"]["revision"]
        self.ctl("compact", "--physical", str(revision))


def etcdctl(urls, *words, stdin=None):
    command = [REFERENCE_BIN / "etcdctl", f"--endpoints={urls}", *words]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def value_at(urls, path):
    return etcdctl(urls, "get", path, "--print-value-only")[:-1]


@contextlib.contextmanager
def running_etcd(folder, size=1, flags=(), scheme="http"):
    etcd = Etcd(folder, size, flags, scheme)
    try:
        for number in range(size):
            etcd.launch(number)
        yield etcd
    finally:
        for number in etcd.members:
            etcd.kill(number)


@contextlib.asynccontextmanager
async def replica(*flags, limits=None):
    """A store on etcd, as a server with these flags would have it."""
    options = parse_options(flags)
    store = Store(etcd_backend(options, encryption_of(options)), limits)
    await store.open()
    try:
        yield store
    finally:
        await store.close()
