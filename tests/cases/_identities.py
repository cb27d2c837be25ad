"""Certificates and tokens for the cases on access, made without the product's own token code."""

import base64
import contextlib
import copy
import hmac
import json
import ssl
import tempfile
import time
from types import SimpleNamespace

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, utils

from pinnace.transport.certificates import KeyPair
from tests.cases._objects import AUTHENTICATION

SELF = f"{AUTHENTICATION}/selfsubjectreviews"
TOKEN_REVIEWS = f"{AUTHENTICATION}/tokenreviews"
ISSUER = "https://kubernetes.default.svc.cluster.local"


def key_pair(api, name):
    folder = api.server.folder
    return KeyPair((folder / f"{name}.crt").read_bytes(), (folder / f"{name}.key").read_bytes())


@contextlib.contextmanager
def keeping_open(api):
    """The same client and transcript on one connection, for a case with very many requests."""
    with contextlib.closing(api.server.connect()) as connection:
        lent = SimpleNamespace(
            request=connection.request, getresponse=connection.getresponse, close=lambda: None
        )
        twin = copy.copy(api)
        twin.server = copy.copy(api.server)
        twin.server.connect = lambda timeout=None: lent
        yield twin


def showing(api, pair):
    """The same client and transcript, with a client certificate."""
    twin = copy.copy(api)
    twin.server = copy.copy(api.server)
    twin.server.tls = ssl.create_default_context(cafile=api.server.folder / "ca.crt")
    with tempfile.NamedTemporaryFile() as file:
        file.write(pair.certificate + pair.key)
        file.flush()
        twin.server.tls.load_cert_chain(file.name)
    return twin


def whoami(api, label, token=None, headers=None):
    """Records whom the server takes the request to be from, or else its status code."""
    answer = api.post(SELF, {}, user=token, headers=headers, record=False)
    info = answer.json["status"]["userInfo"] if answer.code == 201 else answer.code
    if answer.code == 201:
        for values in info.get("extra", {}).values():
            values[:] = [value.split("SHA256=")[0] for value in values]
    api.note(label, info)
    return info


def review(api, token, **spec):
    status = api.post(TOKEN_REVIEWS, {"spec": {"token": token, **spec}}, record=False).json[
        "status"
    ]
    api.note("review", status)


def pack(data):
    raw = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


def account_key(api):
    return serialization.load_pem_private_key(
        (api.server.folder / "sa.key").read_bytes(), None, unsafe_skip_rsa_key_validation=True
    )


def signed(key, claims, algorithm="RS256", **header):
    """A JWT. For HS256 the key is the secret's bytes."""
    text = f"{pack({'alg': algorithm, **header})}.{pack(claims)}"
    data, digest = text.encode(), hashes.SHA256()
    if algorithm == "RS256":
        signature = key.sign(data, padding.PKCS1v15(), digest)
    elif algorithm == "PS256":
        signature = key.sign(data, padding.PSS(padding.MGF1(digest), 32), digest)
    elif algorithm == "ES256":
        halves = utils.decode_dss_signature(key.sign(data, ec.ECDSA(digest)))
        signature = b"".join(half.to_bytes(32) for half in halves)
    else:
        signature = hmac.digest(key, data, "sha256") if algorithm == "HS256" else b""
    return f"{text}.{pack(signature)}"


def lasting(seconds=600):
    now = int(time.time())
    return {"iat": now - 1000, "nbf": now - 1000, "exp": now + seconds}
