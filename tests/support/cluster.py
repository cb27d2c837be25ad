"""Starts the reference (kube-apiserver on etcd) or pinnace with the same flags, on loopback.

    python -m tests.support.cluster KIND [--controllers] [FLAG ...] [-- COMMAND ...]

KIND is reference, pinnace or pinnace-etcd.
--controllers also starts the real kube-controller-manager and kube-scheduler. With a command, it
runs that with KUBECONFIG and PATH set and then stops everything. Without, it prints the same
exports and runs until interrupted.
"""

import collections
import contextlib
import http.client
import json
import os
import random
import shlex
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.credentials import write_credentials
from tests.support.places import REFERENCE_BIN

# Service addresses are loopback too, so a webhook's ClusterIP never leaves this machine and a
# test can listen on it.
SERVICE_RANGE = "127.96.0.0/16"
KINDS = ("reference", "pinnace", "pinnace-etcd")
PINNACE = [sys.executable, "-m", "pinnace"]
_reservations = collections.deque()


def free_port():
    """A port that stays free until its server binds it, and while that server restarts.

    It lies below those that the system hands to connections and to whoever binds port 0. A UDP
    socket of the same number keeps other test processes from choosing it too.
    """
    while True:
        address = "127.0.0.1", random.SystemRandom().randrange(20000, 30000)
        with contextlib.suppress(OSError), contextlib.ExitStack() as unless_free:
            reservation = unless_free.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            reservation.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
            unless_free.pop_all()
            break
    _reservations.append(reservation)
    if len(_reservations) > 100:
        _reservations.popleft().close()
    return address[1]


def server_flags(folder, port):
    return [
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--advertise-address=192.0.2.1",  # only written into the kubernetes Endpoints
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        f"--tls-cert-file={folder}/server.crt",
        f"--tls-private-key-file={folder}/server.key",
        f"--client-ca-file={folder}/ca.crt",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=Node,RBAC",
        "--enable-admission-plugins=NodeRestriction",
        "--allow-privileged=true",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        f"--service-account-key-file={folder}/sa.pub",
        f"--service-account-signing-key-file={folder}/sa.key",
        f"--requestheader-client-ca-file={folder}/front-proxy-ca.crt",
        "--requestheader-allowed-names=front-proxy-client",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        f"--proxy-client-cert-file={folder}/front-proxy.crt",
        f"--proxy-client-key-file={folder}/front-proxy.key",
    ]


@dataclass
class Cluster:
    folder: Path
    port: int
    processes: dict = field(default_factory=dict)
    ready_seconds: float = 0.0
    etcd_url: str = ""

    def __post_init__(self):
        self.tls = ssl.create_default_context(cafile=self.folder / "ca.crt")

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    @property
    def env(self):
        return {
            "KUBECONFIG": str(self.folder / "kubeconfig"),
            "KUBECACHEDIR": str(self.folder / "kubectl-cache"),
            "HOME": str(self.folder),
            "PATH": f"{REFERENCE_BIN}:{os.environ['PATH']}",
            "CLUSTER_DIR": str(self.folder),
            "CLUSTER_PORT": str(self.port),
        }

    def log(self, name="server"):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def run(self, *command, stdin=None, check=True, env=None):
        """Runs a client such as kubectl or helm against this server."""
        environment = os.environ | self.env | (env or {})
        done = subprocess.run(command, input=stdin, env=environment, text=True, capture_output=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def connect(self, timeout=30):
        return http.client.HTTPSConnection(
            "127.0.0.1", self.port, context=self.tls, timeout=timeout
        )

    def spawn(self, name, command, **options):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)

    def stop(self):
        for process in reversed(self.processes.values()):
            process.kill()
            process.wait()

    def restart(self, how=signal.SIGKILL, flags=()):
        server = self.processes["server"]
        server.send_signal(how)
        server.wait()
        self.spawn("server", [*server.args, *flags])
        self.wait_until_ready()

    def wait_until_ready(self, seconds=120):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.processes["server"].poll() is None:
            with (
                contextlib.suppress(OSError, http.client.HTTPException),
                contextlib.closing(self.connect(timeout=5)) as connection,
            ):
                connection.request("GET", "/readyz", headers={"Authorization": "Bearer admin"})
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.01)
        raise RuntimeError(f"{self.log()[-3000:]}\nthe server did not become ready")

    def start_etcd(self):
        self.etcd_url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self.spawn("etcd", [
            REFERENCE_BIN / "etcd", f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={self.etcd_url}", f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        ])  # fmt: skip
        return self.etcd_url

    def start_controllers(self):
        common = [f"--kubeconfig={self.folder}/kubeconfig", "--secure-port=0"]
        self.spawn("controller-manager", [
            REFERENCE_BIN / "kube-controller-manager", *common,
            "--use-service-account-credentials", f"--root-ca-file={self.folder}/ca.crt",
            f"--service-account-private-key-file={self.folder}/sa.key",
            f"--cluster-signing-cert-file={self.folder}/ca.crt",
            f"--cluster-signing-key-file={self.folder}/ca.key",
            f"--flex-volume-plugin-dir={self.folder}/volume-plugins",
        ])  # fmt: skip
        self.spawn("scheduler", [REFERENCE_BIN / "kube-scheduler", *common])

    def write_kubeconfig(self):
        server = {"server": self.url, "certificate-authority": f"{self.folder}/ca.crt"}
        user = {
            "client-certificate": f"{self.folder}/admin.crt",
            "client-key": f"{self.folder}/admin.key",
        }
        (self.folder / "kubeconfig").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "admin", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }))  # fmt: skip
        (self.folder / "kubeconfig").chmod(0o600)


@contextlib.contextmanager
def start(kind, flags=(), controllers=False, beside=None):
    """Yields a ready server of one of KINDS, and stops it after.

    Its storage is empty, unless it is started `beside` a cluster, whose etcd and keys it shares.
    """
    with tempfile.TemporaryDirectory(prefix=f"{kind}-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        write_credentials(folder)
        cluster = Cluster(folder, free_port(), etcd_url=beside.etcd_url if beside else "")
        cluster.write_kubeconfig()
        try:
            began = time.monotonic()
            command = (
                [REFERENCE_BIN / "kube-apiserver"] if kind == "reference" else [*PINNACE, "serve"]
            )
            if kind == "pinnace":
                command.append(f"--data-dir={folder}/data")
            else:
                command.append(f"--etcd-servers={cluster.etcd_url or cluster.start_etcd()}")
            cluster.spawn("server", [*command, *server_flags(folder, cluster.port), *flags])
            cluster.wait_until_ready()
            cluster.ready_seconds = time.monotonic() - began
            if controllers:
                cluster.start_controllers()
            yield cluster
        finally:
            cluster.stop()


def main(words):
    if not words or words[0] not in KINDS:
        sys.exit(__doc__)
    split = words.index("--") if "--" in words else len(words)
    flags, command = words[1:split], words[split + 1 :]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    server_only = [flag for flag in flags if flag != "--controllers"]
    with start(words[0], server_only, controllers="--controllers" in flags) as cluster:
        if command:
            return subprocess.run(command, env=os.environ | cluster.env).returncode
        for key, value in cluster.env.items():
            if key != "HOME":
                print(f"export {key}={shlex.quote(value)}", flush=True)
        return cluster.processes["server"].wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
