"""Does what controller-runtime's envtest does, step by step and with certificates of its shape."""

import contextlib
import json
import os
import re
import signal
import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from tests.support.cluster import free_port
from tests.testing.things import until

_PEM = serialization.Encoding.PEM


class Authority:
    """All of envtest's authorities have the same name."""

    def __init__(self):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = _name("envtest-environment", ["envtest"])
        identifier = x509.SubjectKeyIdentifier.from_public_key(self.key.public_key())
        self.pem = self._sign(self.name, self.key, True, identifier)

    def serving(self):
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ip_address("127.0.0.1"))]
        usage = ExtendedKeyUsageOID.SERVER_AUTH
        return self._leaf(
            _name("localhost", ["envtest"]), usage, x509.SubjectAlternativeName(hosts)
        )

    def client(self, name, groups):
        return self._leaf(_name(name, groups), ExtendedKeyUsageOID.CLIENT_AUTH)

    def _leaf(self, name, usage, *extensions):
        key = ec.generate_private_key(ec.SECP256R1())
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())
        usages = x509.ExtendedKeyUsage([usage])
        return self._sign(name, key, False, issuer, usages, *extensions), _private(key)

    def _sign(self, name, key, is_ca, *extensions):
        now = datetime.now(UTC)
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(
            self.name, name, key.public_key(), serial, now, now + timedelta(days=7)
        )
        builder = builder.add_extension(
            x509.KeyUsage(True, False, True, False, False, is_ca, *[False] * 3), True
        )
        if is_ca:
            builder = builder.add_extension(x509.BasicConstraints(True, None), True)
        for extension in extensions:
            builder = builder.add_extension(extension, False)
        return builder.sign(self.key, hashes.SHA256()).public_bytes(_PEM)


def _name(common, organizations):
    """Go puts all the organizations in one set."""
    sets = [[x509.NameAttribute(NameOID.ORGANIZATION_NAME, each) for each in organizations]]
    sets.append([x509.NameAttribute(NameOID.COMMON_NAME, common)])
    return x509.Name([x509.RelativeDistinguishedName(each) for each in sets if each])


def _private(key):
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def write_pair(stem, pair):
    paths = stem.with_suffix(".crt"), stem.with_suffix(".key")
    for path, content in zip(paths, pair, strict=True):
        path.write_bytes(content)
    return paths


def has_flag(program, flag):
    shown = subprocess.check_output([program, "--help"], stderr=subprocess.STDOUT, text=True)
    return bool(re.search(rf"(?m)^\s*--{flag}\b", shown))


def status_of(connection, path):
    with contextlib.closing(connection), contextlib.suppress(OSError, HTTPException):
        connection.request("GET", path)
        return connection.getresponse().status


class ControlPlane(contextlib.ExitStack):
    def __init__(self, assets, folder, environment=()):
        super().__init__()
        self.assets, self.folder, self.port = assets, folder, free_port()
        self.environment = os.environ | dict(environment)
        self.serving_ca, self.client_ca = Authority(), Authority()

    def start_etcd(self):
        self.etcd_port = free_port()
        self.etcd_url = url = f"http://127.0.0.1:{self.etcd_port}"
        flags = {
            "advertise-client-urls": url,
            "data-dir": self.folder / "etcd",
            "listen-client-urls": url,
            "listen-peer-urls": f"http://127.0.0.1:{free_port()}",
        }
        if has_flag(self.assets / "etcd", "unsafe-no-fsync"):
            flags["unsafe-no-fsync"] = "true"
        self._run("etcd", flags, lambda: HTTPConnection("127.0.0.1", self.etcd_port), "/health")

    def start_apiserver(self):
        folder, signer = self.folder, Authority()
        write_pair(folder / "apiserver", self.serving_ca.serving())
        write_pair(folder / "sa-signer", (signer.pem, _private(signer.key)))
        (folder / "client-cert-auth-ca.crt").write_bytes(self.client_ca.pem)
        flags = {
            "allow-privileged": "true",
            "authorization-mode": "RBAC",
            "bind-address": "127.0.0.1",
            "cert-dir": folder,
            "client-ca-file": folder / "client-cert-auth-ca.crt",
            "disable-admission-plugins": "ServiceAccount",
            "etcd-servers": self.etcd_url,
            "secure-port": self.port,
            "service-account-issuer": f"https://127.0.0.1:{self.port}/",
            "service-account-key-file": folder / "sa-signer.crt",
            "service-account-signing-key-file": folder / "sa-signer.key",
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        if has_flag(self.assets / "kube-apiserver", "insecure-port"):
            flags["insecure-port"] = 0
        trusting = ssl._create_unverified_context()
        self._run("kube-apiserver", flags, lambda: self._connect(trusting), "/healthz")

    def add_user(self, name, *groups):
        """Its kubeconfig."""
        certificate, key = write_pair(self.folder / name, self.client_ca.client(name, groups))
        (ca := self.folder / "serving-ca.crt").write_bytes(self.serving_ca.pem)
        cluster = {"server": f"https://127.0.0.1:{self.port}/", "certificate-authority": str(ca)}
        user = {"client-certificate": str(certificate), "client-key": str(key)}
        (path := self.folder / f"{name}.kubecfg").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "envtest",
            "clusters": [{"name": "envtest", "cluster": cluster}],
            "users": [{"name": "envtest", "user": user}],
            "contexts": [{"name": "envtest", "context": {"cluster": "envtest", "user": "envtest"}}],
        }))  # fmt: skip
        return path

    def log(self, program):
        return (self.folder / f"{program}.log").read_text()

    def _connect(self, tls):
        return HTTPSConnection("127.0.0.1", self.port, context=tls)

    def _run(self, program, flags, connect, health):
        command = [self.assets / program, *(f"--{name}={value}" for name, value in flags.items())]
        with (self.folder / f"{program}.log").open("wb") as log:
            options = {"env": self.environment, "cwd": self.folder, "process_group": 0}
            process = subprocess.Popen(command, stdout=log, stderr=log, **options)

        def is_ready():
            assert process.poll() is None, self.log(program)
            return status_of(connect(), health) == 200

        self.callback(self._stop, process)
        until(is_ready)

    def _stop(self, process):
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
            assert process.wait(20) == 0
