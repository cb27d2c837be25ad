"""kubectl and Helm as whole commands. Most of their time is their own."""

import asyncio
import json
import os
import subprocess

from benchmarks import objects
from benchmarks.client import WrongAnswer
from benchmarks.measure import Plan, workload


async def _run(bench, namespace, *command, expect):
    cluster = bench.cluster
    kubeconfig = cluster.folder / "alice.kubeconfig"
    if not kubeconfig.exists():
        config = json.loads((cluster.folder / "kubeconfig").read_text())
        config["users"][0]["user"] = {"token": "alice"}
        kubeconfig.touch(0o600)
        kubeconfig.write_text(json.dumps(config))
    environment = os.environ | cluster.env | {"KUBECONFIG": str(kubeconfig)}
    done = await asyncio.to_thread(
        subprocess.run, [*command, "-n", namespace], env=environment, capture_output=True
    )
    if done.returncode or expect not in done.stdout:
        raise WrongAnswer(f"{command}: {done.stdout[-200:]!r} {done.stderr[-300:]!r}")


def _application(release):
    """Ten Deployments, each with its ConfigMap."""
    names = [f"{release}-{n}" for n in range(10)]
    documents = [objects.deployment(name, "1") for name in names]
    return "\n---\n".join(map(json.dumps, documents + [objects.config_map(n) for n in names]))


async def kubectl_get(bench):
    namespace, count = await bench.namespace(), bench.sized(500)
    await bench.fill(f"/api/v1/namespaces/{namespace}/pods", count, bench.placed_pod)
    last = b"web-%d " % (count - 1)
    yield Plan(lambda _: _run(bench, namespace, "kubectl", "get", "pods", expect=last), workers=1)


async def kubectl_apply(bench):
    namespace, manifest = await bench.namespace(), bench.cluster.folder / "application.yaml"

    def once(_):
        manifest.write_text("---\n" + _application(f"web-{bench.serial().decode()}"))
        return _run(bench, namespace, "kubectl", "apply", "-f", manifest, expect=b"-9 created")

    yield Plan(once, workers=1)


async def helm_install(bench):
    namespace, chart = await bench.namespace(), bench.cluster.folder / "chart"
    (chart / "templates").mkdir(parents=True)
    (chart / "Chart.yaml").write_text("apiVersion: v2\nname: web\nversion: 1.0.0\n")
    (chart / "templates" / "all.yaml").write_text(_application("{{ .Release.Name }}"))

    def once(_):
        release = f"web-{bench.serial().decode()}"
        return _run(bench, namespace, "helm", "install", release, chart, expect=b"STATUS: deployed")

    yield Plan(once, workers=1)


COMMANDS = [
    workload("kubectl-get", "`kubectl get` of 500 Pods", kubectl_get),
    workload("kubectl-apply", "`kubectl apply` of 20 objects", kubectl_apply),
    workload("helm-install", "`helm install` of 20 objects", helm_install),
]
