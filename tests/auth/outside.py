"""An OpenID provider and two webhooks, on one loopback server, and servers that use them."""

import contextlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest import mock

from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.cases._identities import lasting, pack, signed
from tests.cases._objects import Backend
from tests.support import cluster
from tests.support.credentials import write_credentials

TOKEN_STATUSES = {
    "dave": {"authenticated": True, "user": {
        "username": "dave", "uid": "4", "groups": ["outside"], "extra": {"scope": ["read"]}}},
    "for-vault": {"authenticated": True, "user": {"username": "erin"}, "audiences": ["vault"]},
    "locked": {"authenticated": False, "error": "the account is closed"},
}  # fmt: skip
ACCESS_STATUSES = {
    "allowed": {"allowed": True, "reason": "it is fine"},
    "denied": {"allowed": False, "denied": True, "reason": "never"},
    "both": {"allowed": True, "denied": True},
}


class Outside:
    """A token is known by its text, and access is decided by the name of the object."""

    def __init__(self, folder):
        write_credentials(folder)
        self.folder = folder
        self.keys = {
            "rsa": rsa.generate_private_key(65537, 2048),
            "ec": ec.generate_private_key(ec.SECP256R1()),
        }
        self.answering, self.holding = threading.Event(), threading.Event()
        self.answering.set()  # while it is clear, the provider holds its keys back
        owner = SimpleNamespace(server=SimpleNamespace(folder=folder))
        self.backend = Backend(owner, self._respond)
        self.url = f"https://127.0.0.1:{self.backend.port}"

    def write(self, name, document):
        (self.folder / name).write_text(json.dumps(document))
        return str(self.folder / name)

    def kubeconfig(self, path):
        server = {"server": f"{self.url}/{path}", "certificate-authority": "ca.crt"}
        return self.write(f"{path}.kubeconfig", {
            "apiVersion": "v1", "kind": "Config", "current-context": "it",
            "clusters": [{"name": "it", "cluster": server}],
            "users": [{"name": "it", "user": {"token": "hook"}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        })  # fmt: skip

    def id_token(self, key="rsa", algorithm="RS256", **claims):
        claims = {"iss": self.url, "aud": "kubernetes", "sub": "carol", **lasting(), **claims}
        present = {name: value for name, value in claims.items() if value is not None}
        return signed(self.keys[key], present, algorithm, kid=key)

    def reviews(self, user, from_pinnace):
        """The distinct reviews that one of the servers sent, of a token or of this user."""
        return {
            json.dumps([call.headers["Authorization"], call.body], sort_keys=True)
            for call in self.backend.calls
            if call.body and (call.headers["User-Agent"] == "pinnace") == from_pinnace
            if call.body["spec"].get("user", user) == user
        }

    def _respond(self, call):
        path = call.path.partition("?")[0]
        if path == "/keys":
            if not self.answering.is_set():
                self.holding.set()
                self.answering.wait(60)
            return 200, {"keys": [_jwk(name, key) for name, key in self.keys.items()]}
        if not call.body:
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"}
        spec = call.body["spec"]
        asked = spec.get("token") or spec.get("resourceAttributes", {}).get("name")
        if asked == "broken":
            return 400, b"no"
        statuses = TOKEN_STATUSES if path == "/tokens" else ACCESS_STATUSES
        return 200, call.body | {"status": statuses.get(asked, {})}


def _jwk(name, key):
    numbers = key.public_key().public_numbers()
    if isinstance(key, rsa.RSAPrivateKey):
        return {"kid": name, "kty": "RSA", "n": pack(numbers.n.to_bytes(256)), "e": "AQAB"}
    point = {"x": pack(numbers.x.to_bytes(32)), "y": pack(numbers.y.to_bytes(32))}
    return {"kid": name, "kty": "EC", "crv": "P-256", **point}


@contextlib.contextmanager
def started(kinds, flags, without=()):
    """Yields these servers, with the usual flags less those that start as one in `without` does."""
    usual = cluster.server_flags

    def remaining(*place):
        return [flag for flag in usual(*place) if not flag.startswith(tuple(without))]

    with contextlib.ExitStack() as stack:
        with mock.patch.object(cluster, "server_flags", remaining), ThreadPoolExecutor() as pool:
            starting = [pool.submit(stack.enter_context, cluster.start(k, flags)) for k in kinds]
        servers = [each.result() for each in starting]
        yield servers
        assert "Traceback" not in servers[-1].log()
