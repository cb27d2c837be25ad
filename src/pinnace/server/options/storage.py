"""Flags for where objects are kept."""

from pathlib import Path
from urllib.parse import urlsplit

from pinnace.server.options.flag import Seconds, Words, flag

PROTOBUF = "application/vnd.kubernetes.protobuf"


def _parse_servers(text: str) -> Words:
    urls = tuple(word.strip() for word in text.split(",") if word.strip())
    for url in urls:
        parts = urlsplit(url if "://" in url else f"//{url}")
        if parts.scheme != "unix" and not (
            parts.scheme in ("", "http", "https") and parts.hostname and parts.port
        ):
            raise ValueError("expected URLs such as https://127.0.0.1:2379")
    return urls


def _parse_media_type(text: str) -> str:
    if text not in (PROTOBUF, "application/json"):
        raise ValueError(f"expected {PROTOBUF} or application/json")
    return text


def _parse_backend(text: str) -> str:
    if text != "etcd3":
        raise ValueError("expected etcd3")
    return text


class Storage:
    """Storage"""

    data_dir: Path | None = flag(None, "The folder of the store; ./.pinnace unless given.")
    in_memory: bool = flag(False, "Keep nothing: every start is empty.")
    event_ttl: Seconds = flag(3600.0, "How long Events are kept.")
    encryption_provider_config: Path | None = flag(
        None, "An EncryptionConfiguration: which resources are encrypted at rest, and their keys."
    )
    encryption_provider_config_automatic_reload: bool = flag(
        False, "Follow changes to that file without a restart."
    )
    etcd_servers: Words = flag(
        (), "Keep objects in the etcd that has these members.", _parse_servers, "URL,..."
    )
    etcd_cafile: Path | None = flag(None, "The CA of etcd's certificates.")
    etcd_certfile: Path | None = flag(None, "The client certificate to show to etcd.")
    etcd_keyfile: Path | None = flag(None, "Its key.")
    etcd_prefix: str = flag("/registry", "What every key in etcd starts with.")
    etcd_compaction_interval: Seconds = flag(300.0, "How often to compact etcd; 0 for never.")
    storage_backend: str = flag("etcd3", "The only choice is etcd3.", _parse_backend)
    storage_media_type: str = flag(
        PROTOBUF, "How built-in kinds are encoded in etcd: this, or JSON.", _parse_media_type
    )
