"""A test server's process, and the private folder of its keys and its log."""

import base64
import os
import re
import select
import shutil
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from pinnace.testing.errors import ServerError

_START_SECONDS = 120
_STOP_SECONDS = 15
_LOG_SHOWN = 2000


class Login(NamedTuple):
    """A kubeconfig, and its credentials as files for clients that take none."""

    kubeconfig: Path
    ca: Path
    certificate: Path
    key: Path

    def ssl_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Process:
    """Raises ServerError unless the server becomes ready."""

    def __init__(self, flags: Sequence[str]) -> None:
        self.folder = folder = Path(tempfile.mkdtemp(prefix="pinnace-test-"))
        self.kubeconfig = folder / "kubeconfig"
        own = ["--in-memory", f"--data-dir={folder}", f"--kubeconfig-out={self.kubeconfig}"]
        # -P, or a test's own yaml.py or secrets.py would be imported in place of the real one.
        command = [
            sys.executable,
            "-P",
            "-m",
            "pinnace.testing.host",
            str(os.getpid()),
            str(folder),
        ]
        with (folder / "server.log").open("wb") as log:
            self._child = subprocess.Popen(
                [*command, "--secure-port=0", *flags, *own],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C leaves it up for the debugger and for teardown
            )
        self.pid = self._child.pid
        try:
            self.url = self._await_url()
            self._admin_config = self.kubeconfig.read_bytes()
            self.login = self.login_of(self.kubeconfig)
        except BaseException:
            self._child.kill()
            self.stop()
            raise

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def failure(self, what: str) -> ServerError:
        return ServerError(f"{what}. Its log ends:\n{self.log()[-_LOG_SHOWN:].rstrip()}")

    def mend_kubeconfig(self) -> None:
        """Undoes such things as `kubectl config set-context`."""
        if not self.kubeconfig.exists() or self.kubeconfig.read_bytes() != self._admin_config:
            self.write(self.kubeconfig.name, self._admin_config)

    def login_of(self, kubeconfig: Path) -> Login:
        config = orjson.loads(kubeconfig.read_bytes())
        held = config["clusters"][0]["cluster"] | config["users"][0]["user"]
        files = (
            self.write(f"{kubeconfig.name}.{part}", base64.b64decode(held[f"{part}-data"]))
            for part in ("certificate-authority", "client-certificate", "client-key")
        )
        return Login(kubeconfig, *files)

    def write(self, name: str, content: bytes) -> Path:
        (path := self.folder / name).touch(0o600)
        path.write_bytes(content)
        return path

    def stop(self) -> None:
        with self._child:
            self._child.terminate()
            try:
                self._child.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._child.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _await_url(self) -> str:
        output, ready = self._child.stdout, select.poll()
        assert output
        ready.register(output)
        line = output.readline() if ready.poll(_START_SECONDS * 1000) else b""
        if found := re.search(rb"https://\S+:\d+", line):
            return found[0].decode()
        raise self.failure("the server did not start")
