"""Each client works with its default configuration. They are imported late to spare other tests."""

import asyncio
import subprocess

import pytest

from tests.support.places import REFERENCE_BIN, ROOT, needs_reference
from tests.testing.things import config_map, names, widget, widgets

pytestmark = pytest.mark.xdist_group("clients")


def test_the_official_client(kube):
    from kubernetes import client, config, dynamic, watch

    core = client.CoreV1Api()  # with no configuration loaded at all
    made = core.create_namespaced_config_map("default", config_map("a"))
    config.load_config()
    core = client.CoreV1Api()
    kube.faults.add(verb="update", resource="configmaps", status=409, times=1)
    with pytest.raises(client.ApiException, match="the object has been modified"):
        core.replace_namespaced_config_map("a", "default", made)
    core.patch_namespaced_config_map("a", "default", {"data": {"b": "2"}})
    since = made.metadata.resource_version
    events = watch.Watch().stream(
        core.list_namespaced_config_map, "default", resource_version=since
    )
    assert next(events)["object"].data == {"a": "1", "b": "2"}
    kube.reset()
    with pytest.raises(client.ApiException, match="410"):
        next(events)

    kube.apply(widgets())
    cache = str(kube.kubeconfig.with_name("discovery.json"))
    resources = dynamic.DynamicClient(client.ApiClient(), cache_file=cache).resources
    resources.get(api_version="example.com/v1", kind="Widget").create(widget("w"), "default")
    assert names(kube.list("widgets")) == ["w"]


@pytest.mark.parametrize("package", ["kubernetes.aio", "kubernetes_asyncio"])
async def test_the_asyncio_clients(kube, package):
    client, config, watch = (
        __import__(f"{package}.{name}", fromlist=["*"]) for name in ("client", "config", "watch")
    )
    async with client.ApiClient() as api:
        made = await client.CoreV1Api(api).create_namespaced_config_map("default", config_map("a"))
    await config.load_kube_config()
    async with client.ApiClient() as api, watch.Watch() as watcher:
        core, since = client.CoreV1Api(api), made.metadata.resource_version
        await core.delete_namespaced_config_map("a", "default")
        events = watcher.stream(core.list_namespaced_config_map, "default", resource_version=since)
        assert (await anext(events))["type"] == "DELETED"
    assert "a" not in names(kube.list("configmaps"))


def test_kr8s(kube):
    import kr8s
    from kr8s.objects import ConfigMap

    (made := ConfigMap(config_map("a"))).create()
    made.label({"team": "web"})
    assert [each.name for each in kr8s.get("cm", label_selector="team=web")] == ["a"]
    assert kube.get("configmaps", "a")["metadata"]["labels"] == {"team": "web"}
    made.delete()
    assert not made.exists()


async def test_kr8s_async(kube):
    import kr8s.asyncio

    kube.apply(widgets(), widget("w", size=1))
    [found] = [each async for each in kr8s.asyncio.get("widgets")]
    await found.patch({"spec": {"size": 2}})
    await kube.wait_async("widgets", "w", lambda obj: obj["spec"]["size"] == 2)


async def test_lightkube(kube):
    from lightkube import AsyncClient, Client, codecs
    from lightkube.resources.core_v1 import ConfigMap

    Client(field_manager="test").apply(codecs.from_dict(config_map("a")))
    assert Client(trust_env=False).get(ConfigMap, "a").data == {"a": "1"}
    client = AsyncClient()
    assert [each.metadata.name async for each in client.list(ConfigMap, chunk_size=1)] == [
        "a",
        "kube-root-ca.crt",
    ]
    await client.delete(ConfigMap, "a")
    await client.close()
    assert names(kube.list("configmaps")) == ["kube-root-ca.crt"]


async def test_kopf(kube):
    import kopf

    registry, stop, deleted = kopf.OperatorRegistry(), asyncio.Event(), []
    kopf.on.login(registry=registry)(kopf.login_via_client)
    kopf.on.create("widgets", registry=registry, id="made")(lambda spec, **_: spec["size"] + 1)
    kopf.on.delete("widgets", registry=registry, id="gone")(lambda name, **_: deleted.append(name))
    kube.apply(widgets(), widget("w", size=1))
    running = asyncio.create_task(
        kopf.operator(registry=registry, clusterwide=True, standalone=True, stop_flag=stop)
    )
    try:
        await kube.wait_async("widgets", "w", lambda obj: obj["status"]["made"] == 2, timeout=60)
        kube.delete("widgets", "w")
        await kube.wait_gone_async("widgets", "w", timeout=60)
    finally:
        stop.set()
        await running
    assert deleted == ["w"]


def test_the_default_can_be_another_user(kube):
    import kr8s
    from kubernetes import client, config

    def users():
        asked = [client.AuthenticationV1Api().create_self_subject_review({})]
        config.load_kube_config()
        asked.append(client.AuthenticationV1Api().create_self_subject_review({}))
        return {each.status.user_info.username for each in asked} | {kr8s.whoami()}

    with kube.as_default("alice"):
        assert users() == {"alice"}
    assert users() == {"admin"}


def test_the_first_example_in_the_manual(kube):
    page = (ROOT / "docs" / "testing.md").read_text()
    exec(page.partition("```python")[2].partition("```")[0], example := {})
    example["test_a_conflict_reaches_my_code"](kube)


async def test_kopf_as_a_webhook(kube):
    import kopf

    registry, settings, stop = kopf.OperatorRegistry(), kopf.OperatorSettings(), asyncio.Event()
    files = kube.webhooks.certificate
    settings.admission.managed = "auto.kopf.dev"
    settings.admission.server = kopf.WebhookServer(
        addr="127.0.0.1", certfile=files.cert_file, pkeyfile=files.key_file, cafile=files.ca_file
    )
    kopf.on.login(registry=registry)(kopf.login_with_kubeconfig)
    kopf.on.mutate("widgets", registry=registry, id="size")(
        lambda patch, **_: patch.spec.update(size=7)
    )
    kube.apply(widgets())
    options = {"clusterwide": True, "standalone": True, "stop_flag": stop}
    running = asyncio.create_task(kopf.operator(registry=registry, settings=settings, **options))
    try:
        configuration = "mutatingwebhookconfigurations", "auto.kopf.dev"
        await kube.wait_async(*configuration, lambda found: found["webhooks"], timeout=60)
        [stored] = await asyncio.to_thread(kube.apply, widget("w", size=1))
    finally:
        stop.set()
        await running
    assert stored["spec"] == {"size": 7}


@needs_reference
def test_kubectl(kube):
    kube.apply(widgets(), widget("w"))
    command = [REFERENCE_BIN / "kubectl", "get", "wd", "-o", "name"]
    assert subprocess.check_output(command, text=True) == "widget.example.com/w\n"
