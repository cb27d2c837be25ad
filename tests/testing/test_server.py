"""`Server` by itself."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from pinnace.testing import Server, ServerError
from tests.testing.things import make, names, until


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


def test_it_takes_flags_and_leaves_nothing(kube, tmp_path, monkeypatch):
    (tmp_path / "secrets.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with Server("--controllers=namespace", ["--service-cluster-ip-range", "10.9.0.0/24"]) as own:
        assert own.get("services", "kubernetes")["spec"]["clusterIP"] == "10.9.0.1"
        own.apply(make("v1", "Namespace", "shop"))
        assert own.list("serviceaccounts", namespace=None) == []
        own.delete("namespaces", "shop")
        own.wait_gone("namespaces", "shop", timeout=60)
        with pytest.raises(ValueError, match="not a snapshot of this server"):
            own.restore(kube.snapshot())
        url, folder = own.url, own.kubeconfig.parent
        assert folder.stat().st_mode & 0o077 == 0
    assert not is_listening(url)
    assert not folder.exists()
    assert os.listdir(tmp_path) == ["secrets.py"]
    with pytest.raises(ServerError, match="not running"):
        own.reset()
    assert names(kube.list("serviceaccounts")) == ["default"]


def test_a_bad_flag_is_named():
    with pytest.raises(ServerError, match="did you mean --event-ttl"), Server("--event-tll=1s"):
        pass


def test_it_dies_with_a_parent_that_is_killed():
    script = """if True:
        import os, sys
        from pinnace.testing import Server
        with Server() as kube:
            if os.fork():  # the fork outlives its parent, with all its descriptors
                print(kube.url, kube.kubeconfig.parent, flush=True)
            sys.stdin.read()
            os._exit(0)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as parent:
        url, folder = parent.stdout.readline().split()
        assert is_listening(url)
        parent.kill()
        until(lambda: not is_listening(url))
        assert not Path(folder).exists()
