"""Starts pinnace as kubeadm would start kube-apiserver: with its certificates, flags and etcd."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import yaml

from tests.support.cluster import PINNACE, SERVICE_RANGE, Cluster, free_port
from tests.support.credentials import USERS
from tests.support.places import REFERENCE_BIN


def _run_phases(folder, port, etcd_port):
    """Returns the flags of the API server's manifest."""
    documents = [
        {
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": "192.0.2.1", "bindPort": port},
            "nodeRegistration": {"name": "localhost", "criSocket": "unix:///none"},
        },
        {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": "v1.34.3",
            "certificatesDir": str(folder),
            "networking": {"serviceSubnet": SERVICE_RANGE},
            "apiServer": {"certSANs": ["127.0.0.1"]},
        },
    ]
    config = folder / "kubeadm.yaml"
    config.write_text(
        yaml.dump_all({"apiVersion": "kubeadm.k8s.io/v1beta4"} | d for d in documents)
    )

    def phase(*words, env=None):
        command = [REFERENCE_BIN / "kubeadm", "init", "phase", *words, f"--config={config}"]
        subprocess.run(command, check=True, capture_output=True, env=env)

    phase("certs", "all")
    scratch = folder / "dry-run"
    scratch.mkdir()
    phase("control-plane", "apiserver", "--dry-run", env={"KUBEADM_INIT_DRYRUN_DIR": str(scratch)})
    manifest = yaml.safe_load(next(scratch.rglob("kube-apiserver.yaml")).read_text())
    flags = manifest["spec"]["containers"][0]["command"][1:]
    return [flag.replace(":2379", f":{etcd_port}") for flag in flags]


def _sign_admin(folder):
    request = ["req", "-new", "-newkey", "rsa:2048", "-nodes", "-keyout", "admin.key", "-x509"]
    subject = ["-subj", "/CN=admin/O=system:masters", "-addext", "basicConstraints=CA:FALSE"]
    signing = ["-CA", "ca.crt", "-CAkey", "ca.key", "-out", "admin.crt"]
    subprocess.run(
        ["openssl", *request, *subject, *signing], cwd=folder, check=True, capture_output=True
    )


@contextlib.contextmanager
def start():
    """Yields the cluster, with the real controller manager and scheduler."""
    with tempfile.TemporaryDirectory(prefix="kubeadm-", ignore_cleanup_errors=True) as name:
        folder, port, etcd_port = Path(name), free_port(), free_port()
        flags = _run_phases(folder, port, etcd_port)
        # The stand-in kubelets sign in with tokens.
        (folder / "tokens.csv").write_text(
            "".join(f"{token},{name},,{group}\n" for token, (name, group) in USERS.items())
        )
        _sign_admin(folder)
        cluster = Cluster(folder, port)
        cluster.write_kubeconfig()
        url, peer = f"https://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{free_port()}"
        try:
            cluster.spawn("etcd", [
                REFERENCE_BIN / "etcd", f"--data-dir={folder}/etcd-data",
                f"--listen-client-urls={url}", f"--advertise-client-urls={url}",
                f"--listen-peer-urls={peer}", "--client-cert-auth",
                f"--cert-file={folder}/etcd/server.crt", f"--key-file={folder}/etcd/server.key",
                f"--trusted-ca-file={folder}/etcd/ca.crt",
            ])  # fmt: skip
            own = ["--bind-address=127.0.0.1", f"--token-auth-file={folder}/tokens.csv"]
            cluster.spawn("server", [*PINNACE, "serve", *flags, *own])
            cluster.wait_until_ready()
            cluster.start_controllers()
            yield cluster
        finally:
            cluster.stop()
