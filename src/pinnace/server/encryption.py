"""Reads --encryption-provider-config, and follows it as it changes. No message quotes a secret."""

import asyncio
import base64
from pathlib import Path
from typing import Any

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta import log
from pinnace.server.options.flag import OptionError, read_file
from pinnace.storage.ciphers import SECRET_SIZES, make_key
from pinnace.storage.encryption import IDENTITY, Key
from pinnace.storage.store import Store

_FLAG = "encryption-provider-config"
_RELOAD_SECONDS = 2.0
_NOT_STORED = {
    "events.k8s.io": "Events are stored as 'events'",
    "extensions": "that group has been removed",
}


def read_keys(path: Path) -> dict[str, list[Key]]:
    """Raises OptionError."""
    try:
        return _keys_by_resource(yaml.parse(read_file(_FLAG, path)))
    except DecodeError:
        raise OptionError(f"--{_FLAG}: {path} is not valid YAML") from None
    except ValueError as error:
        raise OptionError(f"--{_FLAG}: {path}: {error}") from None


def follow_keys(path: Path, store: Store, seen: bytes = b"") -> None:
    """Looks now, and again every few seconds. An unusable file leaves the keys as they were."""
    text = b"unreadable"
    try:
        if (text := read_file(_FLAG, path)) != seen:
            store.backend.encryption.keys = read_keys(path)
            store.backend.keys_changed()
            log.info("Loaded the encryption keys", path=str(path))
    except OptionError as error:
        if text != seen:
            log.error("Keeping the encryption keys as they were", err=error)
    loop = asyncio.get_running_loop()
    loop.call_later(_RELOAD_SECONDS, follow_keys, path, store, text)


def _keys_by_resource(config: Any) -> dict[str, list[Key]]:
    _check_members(config, "the file", "apiVersion", "kind", "resources")
    if (config.get("apiVersion"), config.get("kind")) not in (
        ("apiserver.config.k8s.io/v1", "EncryptionConfiguration"),
        ("v1", "EncryptionConfig"),
    ):
        raise ValueError("expected an EncryptionConfiguration of apiserver.config.k8s.io/v1")
    found: dict[str, list[Key]] = {}
    for where, rule in _items(config, "resources", ""):
        _check_members(rule, where, "resources", "providers")
        keys = [key for at, each in _items(rule, "providers", where) for key in _keys(each, at)]
        names = [_resource(name, at) for at, name in _items(rule, "resources", where)]
        for position, name in enumerate(names):
            others = {*found.keys() - {name}, *names[:position], *names[position + 1 :]}
            if masks := others & {name, f"*.{name.partition('.')[2]}", "*.*"}:
                raise ValueError(f"{where}: resource {name!r} is masked by {min(masks)!r}")
        for name in names:
            found.setdefault(name, []).extend(keys)
    return found


def _resource(name: Any, where: str) -> str:
    if not isinstance(name, str) or name != name.lower():
        raise ValueError(f"{where}: expected a resource's name in lower case")
    plural, _, group = name.partition(".")
    if name == "*" or (group == "*" and plural != "*"):
        raise ValueError(f"{where}: use '*.' for the core group, '*.GROUP', or '*.*' for all")
    if group in _NOT_STORED:
        raise ValueError(f"{where}: {name!r} cannot be encrypted: {_NOT_STORED[group]}")
    return name if group or plural == "*" else plural


def _keys(provider: Any, where: str) -> list[Key]:
    _check_members(provider, where, *SECRET_SIZES, "identity", "kms")
    given = [(kind, settings) for kind, settings in provider.items() if settings is not None]
    if len(given) != 1:
        raise ValueError(f"{where}: expected exactly one of aescbc, aesgcm, secretbox and identity")
    kind, settings = given[0]
    if kind == "kms":
        raise ValueError(f"{where}: kms is not supported: use aescbc, aesgcm or secretbox")
    if kind == "identity":
        return [IDENTITY]
    _check_members(settings, f"{where}.{kind}", "keys")
    return [_key(kind, key, at) for at, key in _items(settings, "keys", f"{where}.{kind}")]


def _key(kind: str, key: Any, where: str) -> Key:
    _check_members(key, where, "name", "secret")
    name, secret = key.get("name"), key.get("secret")
    if not (name and secret and isinstance(name, str) and isinstance(secret, str)):
        raise ValueError(f"{where}: a key needs a name and a secret, both strings")
    try:
        raw = base64.b64decode(secret.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        raise ValueError(f"{where}.secret: secrets must be base64 encoded") from None
    if len(raw) not in SECRET_SIZES[kind]:
        sizes = " or ".join(map(str, SECRET_SIZES[kind]))
        raise ValueError(f"{where}.secret: {kind} needs {sizes} bytes, not {len(raw)}")
    return make_key(kind, name, raw)


def _check_members(value: Any, where: str, *known: str) -> None:
    if not isinstance(value, dict) or value.keys() - known:
        raise ValueError(f"{where} must be a mapping with nothing but {', '.join(known)}")


def _items(holder: dict[str, Any], member: str, where: str) -> list[tuple[str, Any]]:
    path, items = f"{where}.{member}".lstrip("."), holder.get(member)
    if not items or not isinstance(items, list):
        raise ValueError(f"{path} must be a list of at least one")
    return [(f"{path}[{position}]", item) for position, item in enumerate(items)]
