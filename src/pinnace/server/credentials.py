"""The certificates and keys that the flags name, and our own in place of those that they do not."""

import base64
import socket
import ssl
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from pinnace.auth import keyring
from pinnace.meta import log
from pinnace.registry.user import MASTERS
from pinnace.server.folder import make_private_folder, write_private
from pinnace.server.options.flag import OptionError, read_file
from pinnace.server.options.parser import FLAGS, Options
from pinnace.transport.tls import parse_certificates

if TYPE_CHECKING:
    from pinnace.transport.certificates import KeyPair

RENEW_BEFORE = timedelta(days=90)
_CLUSTER_NAMES = (
    "kubernetes", "kubernetes.default", "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
)  # fmt: skip
_TLS_FILE_FLAGS = (
    "tls-cert-file", "tls-private-key-file", "client-ca-file", "requestheader-client-ca-file",
    "kubelet-client-certificate", "kubelet-client-key", "kubelet-certificate-authority",
    "proxy-client-cert-file", "proxy-client-key-file",
)  # fmt: skip


class Credentials:
    def __init__(self, options: Options, folder: Callable[[], Path], address: str) -> None:
        self._options = options
        self._folder = folder
        self._address = address
        if bool(options.tls_cert_file) != bool(options.tls_private_key_file):
            raise OptionError("--tls-cert-file and --tls-private-key-file go together")
        _check_readable(options)
        self._serving = self._given_serving_files()
        # Where others decide who the clients are, no admin of ours is let in unasked.
        self.has_admin = bool(
            options.kubeconfig_out or not (options.client_ca_file or self._serving)
        )

    def serving_files(self) -> tuple[Path, Path]:
        """The certificate and its key. One of our own is renewed by asking again."""
        return self._serving or self._own_serving_files()

    def client_ca_files(self) -> list[Path]:
        given = [self._options.client_ca_file] if self._options.client_ca_file else []
        if not self.has_admin:
            return given
        self._own_ca()  # checked, and renewed if it is due
        return [*given, self._own_ca_file()]

    def serving_ca(self) -> bytes:
        """What a client must trust. The file may hold the key too, which stays out of this."""
        pem = read_file("tls-cert-file", self._serving[0] if self._serving else self._own_ca_file())
        return "".join(map(ssl.DER_cert_to_PEM_cert, parse_certificates(pem))).encode()

    def signing_key_file(self) -> Path:
        if given := self._options.service_account_signing_key_file:
            return given
        path = self._folder() / "service-account.key"
        if not path.exists():
            from pinnace.transport.certificates import make_ca

            write_private(path, make_ca("service accounts").key)
        try:
            keyring.signing_key(read_file("data-dir", path))
        except ValueError:
            raise _damaged(path) from None
        return path

    def kubeconfig(self, url: str, user: str, groups: Sequence[str]) -> bytes:
        from pinnace.transport.certificates import make_client

        pair = make_client(self._own_ca(), user, groups)
        cluster = {"server": url, "certificate-authority-data": _text(self.serving_ca())}
        login = {
            "client-certificate-data": _text(pair.certificate),
            "client-key-data": _text(pair.key),
        }
        context = {"cluster": "pinnace", "user": user, "namespace": "default"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "pinnace",
            "clusters": [{"name": "pinnace", "cluster": cluster}],
            "users": [{"name": user, "user": login}],
            "contexts": [{"name": "pinnace", "context": context}],
        }
        return orjson.dumps(config, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)

    def write_admin_kubeconfig(self, url: str) -> Path:
        path = self._options.kubeconfig_out or self._folder() / "kubeconfig"
        write_private(path, self.kubeconfig(url, "admin", [MASTERS]))
        return path

    def _given_serving_files(self) -> tuple[Path, Path] | None:
        options = self._options
        if options.tls_cert_file and options.tls_private_key_file:
            return options.tls_cert_file, options.tls_private_key_file
        if not options.cert_dir:
            return None
        certificate, key = options.cert_dir / "apiserver.crt", options.cert_dir / "apiserver.key"
        if not (certificate.exists() or key.exists()):
            from pinnace.transport.certificates import YEAR, make_ca, make_server

            authority = make_ca("pinnace")
            pair = make_server(authority, "kube-apiserver", self._hosts(), 10 * YEAR)
            make_private_folder("cert-dir", options.cert_dir)
            write_private(key, pair.key)
            write_private(certificate, pair.certificate + authority.certificate)
        return certificate, key

    def _own_serving_files(self) -> tuple[Path, Path]:
        from pinnace.transport.certificates import make_server

        authority = self._own_ca()
        # One file, so that the certificate and its key are replaced together.
        path, hosts = self._folder() / "server.pem", self._hosts()
        head = f"For {' '.join(hosts)}\n".encode()
        held = read_file("data-dir", path) if path.exists() else b""
        if not held.startswith(head) or _is_ending(path, held):
            pair = make_server(authority, "kube-apiserver", hosts)
            write_private(path, head + pair.certificate + pair.key)
            log.info("Generated a serving certificate", path=str(path))
        return path, path

    def _own_ca_file(self) -> Path:
        path = self._folder() / "ca.crt"
        if not path.exists():
            from pinnace.transport.certificates import make_ca

            pair = make_ca("pinnace")
            write_private(path.with_suffix(".key"), pair.key)
            (path.parent / "server.pem").unlink(missing_ok=True)  # another authority signed it
            write_private(path, pair.certificate)
        return path

    def _own_ca(self) -> "KeyPair":
        from pinnace.server.authority import check_pair, prolonged
        from pinnace.transport.certificates import KeyPair

        path = self._own_ca_file()
        pair = KeyPair(read_file("data-dir", path), read_file("data-dir", path.with_suffix(".key")))
        try:
            check_pair(pair)
        except ValueError:
            raise _damaged(path, "or its key ") from None
        if _is_ending(path, pair.certificate):
            pair = prolonged(pair)
            write_private(path, pair.certificate)
            log.info("Renewed the certificate authority", path=str(path))
        return pair

    def _hosts(self) -> list[str]:
        options = self._options
        services = [str(network[1]) for network in options.service_cluster_ip_range]
        own = ["localhost", "127.0.0.1", "::1", options.bind_address, self._address]
        hosts = [*own, socket.gethostname(), options.external_hostname, *_CLUSTER_NAMES, *services]
        return [host for host in dict.fromkeys(hosts) if host and host.isascii()]


def _is_ending(path: Path, certificate: bytes) -> bool:
    from pinnace.transport.certificates import expiry

    try:
        return expiry(certificate) - datetime.now(UTC) < RENEW_BEFORE
    except ValueError:
        raise _damaged(path) from None


def _damaged(path: Path, also: str = "") -> OptionError:
    return OptionError(f"{path.name} {also}is damaged; remove {path}, and a new one is made")


def _check_readable(options: Options) -> None:
    """TLS reads these files itself, but cannot say which flag named the one at fault."""
    for name in _TLS_FILE_FLAGS:
        if path := getattr(options, FLAGS[name].attribute):
            read_file(name, path)


def _text(pem: bytes) -> str:
    return base64.b64encode(pem).decode()
