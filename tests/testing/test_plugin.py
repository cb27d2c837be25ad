"""The plugin, in a project that knows nothing of ours."""

import json
import os
import subprocess
import sys
import textwrap

from pinnace.testing import Server
from tests.testing.things import config_map, widgets


def run_pytest(folder, files, *arguments, **environment):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    left_out = [f"-pno:{name}" for name in ("hypothesispytest", "anyio", "cacheprovider")]
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *left_out, *arguments],
        cwd=folder,
        env=own | {"HOME": str(folder)} | environment,
        text=True,
        capture_output=True,
    )
    return done.stdout + done.stderr


def test_it_costs_nothing_until_it_is_used(tmp_path):
    test = """
        import os, sys

        def test_other():
            loaded = {name for name in sys.modules if name.startswith("pinnace")}
            assert loaded == {"pinnace", "pinnace.testing", "pinnace.testing.plugin"}
            assert os.environ["KUBECONFIG"] == "mine"
    """
    output = run_pytest(tmp_path, {"test_a.py": test}, KUBECONFIG="mine")
    assert "1 passed" in output, output


def test_starting_states_under_xdist_and_the_report_of_a_failure(tmp_path):
    files = {
        "pytest.ini": "[pytest]\nkube_setup = crds\nkube_flags = --controllers=namespace\n",
        "crds/widgets.json": json.dumps(widgets()),
        "test_a.py": f"""
            import pytest, urllib.request

            @pytest.mark.parametrize("number", range(4))
            def test_clean(kube, number):
                assert kube.list("widgets") == kube.list("configmaps") == []
                kube.apply({config_map("a")})

            def test_stopped(kube):
                kube.stop()

            def test_failing(kube):
                urllib.request.urlopen(kube.url + "/api/v1/nodes/x", context=kube.ssl_context)
        """,
        "test_b.py": f"""
            import pytest

            @pytest.fixture(scope="session")
            def kube_setup():
                def setup(kube):
                    kube.webhooks.mutating("cm", lambda asked: asked["object"].update(data={{}}))
                return setup

            @pytest.mark.parametrize("number", range(4))
            def test_own_state(kube, number):
                assert kube.list("crds") == kube.list("configmaps") == []
                assert "data" not in kube.apply({config_map("a")})[0]
        """,
    }
    output = run_pytest(tmp_path, files, "-n2")
    assert "1 failed, 9 passed" in output, output
    assert "Requests to kube" in output
    assert '404 get nodes x by admin: nodes "x" not found' in output


def test_the_users_own_cluster_is_out_of_reach(tmp_path):
    test = """
        import aiohttp, asyncio, os, pytest, kr8s, lightkube, websocket
        from kubernetes import client, config
        from lightkube.resources.core_v1 import Namespace

        config.load_kube_config()
        early, early_kr8s, before = client.CoreV1Api(), kr8s.api(), dict(os.environ)
        early.get_api_resources()  # so that it holds an open connection
        early_lightkube = lightkube.Client()

        async def with_aiohttp():
            async with aiohttp.ClientSession() as session:
                await session.get(os.environ["OWN"])

        def hosts():
            import kubernetes_asyncio.config
            config.load_config()
            return {
                client.CoreV1Api().api_client.configuration.host,
                kr8s.api().auth.server,
                lightkube.Client().config.cluster.server,
                kubernetes_asyncio.config.kube_config.KubeConfigMerger(
                    kubernetes_asyncio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION
                ).config["clusters"][0]["cluster"]["server"],
            }

        def test_inside(kube):
            assert client.CoreV1Api().list_namespace().items
            assert hosts() == {kube.url}
            with pytest.raises(config.ConfigException):
                config.load_incluster_config()
            for attempt in (
                early.list_namespace,
                lambda: list(early_kr8s.get("namespaces")),
                lambda: early_lightkube.get(Namespace, "default"),
                lambda: asyncio.run(with_aiohttp()),
                lambda: websocket.create_connection(os.environ["OWN"].replace("http", "ws")),
            ):
                with pytest.raises(RuntimeError, match="one of your own clusters"):
                    attempt()

        def test_after():
            assert client.CoreV1Api().api_client.configuration.host == os.environ["OWN"]
            assert hosts() == {os.environ["OWN"]}
            changed = {name for name, _ in before.items() ^ os.environ.items()}
            assert changed <= {"PYTEST_CURRENT_TEST"}
            early.list_node()
    """
    with Server() as own:
        in_pod = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
        in_pod["KUBERNETES_SERVICE_PORT"] = own.url.rpartition(":")[2]
        mine = {"KUBECONFIG": str(own.kubeconfig), "OWN": own.url}
        output = run_pytest(tmp_path, {"test_a.py": test}, **mine, **in_pod)
        assert "2 passed" in output, output
        assert [each.resource for each in own.requests() if each.resource] == ["nodes"]
