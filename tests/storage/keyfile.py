"""EncryptionConfiguration files. A key's secret follows from its name."""

import base64
import hashlib
import json


def secret(name, size=32):
    return base64.b64encode(hashlib.sha256(name.encode()).digest()[:size]).decode()


def provider(kind, *names):
    return {kind: {"keys": [{"name": name, "secret": secret(name)} for name in names]}}


IDENTITY = {"identity": {}}


def write_keys(path, rules):
    """`rules` has the providers of each comma-separated list of resources. Returns the flag."""
    resources = [
        {"resources": names.split(","), "providers": each} for names, each in rules.items()
    ]
    header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(header | {"resources": resources}))
    draft.replace(path)
    return f"--encryption-provider-config={path}"
