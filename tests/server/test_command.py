"""`pinnace serve` as a newcomer runs it."""

import contextlib
import json
import signal
import socket
import stat
import subprocess
import sys
import time

from tests.support import cluster
from tests.support.api import Api
from tests.support.cluster import PINNACE
from tests.support.places import REFERENCE_BIN, needs_reference


@contextlib.contextmanager
def serving(folder, *flags):
    command = [*PINNACE, "serve", "--secure-port=0", *flags]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert "is ready at https://127.0.0.1:" in server.stdout.readline()
            yield server
        finally:
            server.kill()


def failure(folder, *flags):
    """The one line that a refused start ends with."""
    done = subprocess.run(
        [*PINNACE, "serve", *flags], cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def test_with_no_flags_its_folder_is_private_and_ignored_by_git(tmp_path):
    with serving(tmp_path):
        folder = tmp_path / ".pinnace"
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
        assert (folder / ".gitignore").read_text() == "*\n"


@needs_reference
def test_the_kubeconfig_works_and_objects_outlive_a_restart(tmp_path):
    kubectl = [REFERENCE_BIN / "kubectl", "--kubeconfig=.pinnace/kubeconfig", "--cache-dir=cache"]
    with serving(tmp_path) as server:
        subprocess.run([*kubectl, "create", "namespace", "kept"], cwd=tmp_path, check=True)
        server.terminate()
        assert server.wait(30) == 0
    with serving(tmp_path):
        assert b"Active" in subprocess.check_output([*kubectl, "get", "ns/kept"], cwd=tmp_path)


def test_sigterm_ends_watches_at_once():
    with cluster.start("pinnace") as server:
        connection = server.connect()
        connection.request(
            "GET", "/api/v1/nodes?watch=1", headers={"Authorization": "Bearer admin"}
        )
        response = connection.getresponse()
        server.processes["server"].send_signal(signal.SIGTERM)
        began = time.monotonic()
        assert response.read() == b""
        assert server.processes["server"].wait(30) == 0
        assert time.monotonic() - began < 8, "it waited out the grace period"


def test_a_mistyped_flag_is_one_line(tmp_path):
    line = failure(tmp_path, "--secure-prot=1")
    assert line == "pinnace: unknown flag --secure-prot: did you mean --secure-port?"


def test_a_taken_port_and_a_taken_folder_are_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = failure(tmp_path, f"--secure-port={taken.getsockname()[1]}")
    assert "Address already in use; see --bind-address and --secure-port" in line
    with serving(tmp_path):
        line = failure(tmp_path, "--secure-port=0")
    assert ".pinnace" in line
    assert "--data-dir" in line


def test_help_imports_nothing_heavy():
    check = "from pinnace.cli.serve import main; import sys; main(['--help']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", check], text=True)
    assert "--secure-port PORT" in output
    assert {"asyncio", "cryptography", "ssl", "uvloop"}.isdisjoint(output.splitlines()[-1].split())


def test_json_logs_and_the_request_log_hold_no_token():
    with cluster.start("pinnace", ["--logging-format=json", "-v=4", "--profiling"]) as server:
        Api(server, "logs").get("/api/v1/nodes%0Aforged", user="secret-token")
        entries = [json.loads(line) for line in server.log().splitlines()]
        assert "secret-token" not in server.log()
    assert any(entry["msg"].startswith("--profiling has no effect") for entry in entries)
    assert any(entry["msg"] == "HTTP" and entry["resp"] == 401 for entry in entries)
