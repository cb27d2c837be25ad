"""Encryption at rest on every durable back end: formats, rotation and refusals."""

import contextlib

import pytest

from pinnace.server import encryption
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import parse_options
from pinnace.server.storage import open_store
from pinnace.storage.errors import StorageError
from tests.storage.keyfile import IDENTITY, provider, secret, write_keys
from tests.storage.things import keys, save, until, where

THINGS = "things.example.com"


@contextlib.asynccontextmanager
async def things_with(folder, providers, *flags):
    if providers:
        flags += (write_keys(folder / "keys.json", {"*.example.com": providers}),)
    store = await open_store(parse_options(flags), lambda: folder / "data")
    try:
        yield store.collection(THINGS)
    finally:
        await store.close()


@pytest.fixture(params=["sqlite", "etcd"])
def flags(request):
    return request.getfixturevalue("etcd_flags") if request.param == "etcd" else []


def on_disk(folder):
    return b"".join(path.read_bytes() for path in (folder / "data").iterdir())


@pytest.mark.parametrize("kind", ["aescbc", "aesgcm", "secretbox"])
async def test_nothing_of_an_object_but_its_name_reaches_the_disk(tmp_path, kind):
    async with things_with(tmp_path, None) as things:
        await save(things, "a/x", "hush" * 2000)
    async with things_with(tmp_path, [provider(kind, "one"), IDENTITY]) as things:
        record = await save(things, "a/x", "hush" * 2000, {"hush": "hush"}, "hush")
    assert b"hush" not in on_disk(tmp_path)
    assert f"k8s:enc:{kind}:v1:one:".encode() in on_disk(tmp_path)
    async with things_with(tmp_path, [provider(kind, "one")]) as things:
        assert things.get("a/x").data == record.data
        assert keys(things.select(where(labels="hush"))) == ["a/x"]
    wrong = {kind: {"keys": [{"name": "one", "secret": secret("another")}]}}
    for providers in (None, [IDENTITY], [wrong]):
        with pytest.raises(OptionError, match=f"cannot decrypt .*k8s:enc:{kind}:v1:one"):
            async with things_with(tmp_path, providers):
                pass


async def test_a_write_that_changes_nothing_still_moves_to_the_first_key(tmp_path, flags):
    cbc, box = provider("aescbc", "one"), provider("secretbox", "three")
    revision = 0
    for providers in (
        None,
        [cbc, IDENTITY],
        [provider("aescbc", "two", "one")],
        [box, provider("aescbc", "two")],
        [IDENTITY, box],
    ):
        async with things_with(tmp_path, providers, *flags) as things:
            record = await save(things, "x")
            assert record.revision > revision
            assert await save(things, "x") is record
            revision = record.revision
    async with things_with(tmp_path, None, *flags) as things:
        assert things.get("x").revision == revision


async def test_keys_are_reloaded_and_a_bad_file_changes_nothing(
    tmp_path, flags, monkeypatch, caplog
):
    monkeypatch.setattr(encryption, "_RELOAD_SECONDS", 0.01)
    reloading = "--encryption-provider-config-automatic-reload"
    async with things_with(tmp_path, [provider("aesgcm", "one")], reloading, *flags) as things:
        record, held = await save(things, "x"), things.store.backend.encryption
        (tmp_path / "keys.json").write_text("{")
        await until(lambda: "Keeping the encryption keys" in caplog.text)
        assert await save(things, "x") is record
        write_keys(tmp_path / "keys.json", {"*.*": [provider("aesgcm", "two", "one")]})
        await until(lambda: held.key_for(THINGS).prefix.endswith(b":two:"))
        await save(things, "x")
    async with things_with(tmp_path, [provider("aesgcm", "two")], *flags) as things:
        assert things.get("x").revision > record.revision


async def test_a_replica_that_learns_a_key_late_can_then_read(tmp_path, etcd_flags, monkeypatch):
    monkeypatch.setattr(encryption, "_RELOAD_SECONDS", 0.01)
    async with things_with(tmp_path, [provider("aesgcm", "new")], *etcd_flags) as things:
        await save(things, "x")
    reloading = "--encryption-provider-config-automatic-reload"
    async with things_with(tmp_path, [IDENTITY], reloading, *etcd_flags) as things:
        with pytest.raises(StorageError, match="cannot decrypt"):
            things.get("x")
        write_keys(tmp_path / "keys.json", {THINGS: [IDENTITY, provider("aesgcm", "new")]})
        await until(lambda: len(things))
        assert keys(things.select()) == ["x"]


def test_a_file_with_a_byte_order_mark_and_crlf_reads_like_a_clean_one(tmp_path):
    text = f"""\ufeffapiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration

resources:
  - resources: [secrets]
    providers:
      - aescbc:
          keys:
            - name: key1
              secret: {secret("x", 16)}
      - identity: {{}}
"""
    (path := tmp_path / "keys.yaml").write_bytes(text.replace("\n", "\r\n").encode())
    prefixes = [key.prefix for key in encryption.read_keys(path)["secrets"]]
    assert prefixes == [b"k8s:enc:aescbc:v1:key1:", b""]


def one_key(kind, **key):
    return {"secrets": [{kind: {"keys": [{"name": "k", **key}]}}]}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "resources must be a list of at least one"),
        ({"secrets": []}, r"resources\[0\].providers must be a list"),
        ({"secrets": [{"kms": {"name": "x"}}]}, "kms is not supported"),
        ({"secrets": [IDENTITY | provider("aescbc", "a")]}, "exactly one of"),
        ({"secrets": [{"aescbd": {}}]}, "nothing but aescbc"),
        (one_key("aescbc"), "needs a name and a secret"),
        (one_key("aescbc", secret="hush!"), "must be base64"),
        (one_key("aescbc", secret="hush"), "needs 16 or 24 or 32 bytes, not 3"),
        (one_key("secretbox", secret=secret("x", 16)), "needs 32 bytes, not 16"),
        ({"Secrets": [IDENTITY]}, "lower case"),
        ({"*": [IDENTITY]}, r"use '\*\.' for the core group"),
        ({"events.events.k8s.io": [IDENTITY]}, "stored as 'events'"),
        ({"secrets,*.": [IDENTITY]}, "masked by"),
        ({"*.*": [IDENTITY], "secrets": [provider("aescbc", "a")]}, "masked by"),
    ],
)
def test_a_configuration_that_would_not_protect_is_refused(tmp_path, rules, message):
    write_keys(tmp_path / "keys.json", rules)
    with pytest.raises(OptionError, match=message) as refusal:
        encryption.read_keys(tmp_path / "keys.json")
    assert "hush" not in str(refusal.value)
