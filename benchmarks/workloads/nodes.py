"""What a kubelet asks of a large cluster."""

from benchmarks import objects
from benchmarks.bench import eventually
from benchmarks.measure import Plan, workload

_PODS_ON_A_NODE = 110


async def secret_of_a_node(bench):
    """Each of 5,000 nodes has a Pod with a Secret of its own, and the one that asks is full."""
    namespace, nodes = f"/api/v1/namespaces/{await bench.namespace()}", bench.sized(5000)
    count = nodes + _PODS_ON_A_NODE

    def pod(number):
        spec = {
            "nodeName": f"node-{number + 2 if number < nodes else 1}",
            "containers": [{"name": "web", "image": "web:1"}],
            "volumes": [{"name": "key", "secret": {"secretName": f"key-{number}"}}],
        }
        return objects.named("v1", "Pod", f"web-{number}", spec=spec)

    await bench.fill(f"{namespace}/pods", count, pod)
    name = f"key-{count - 1}"
    await bench.admin.call("POST", f"{namespace}/secrets", objects.named("v1", "Secret", name))
    kubelets = await bench.pool("node-1")

    def read(worker):
        return kubelets[worker].call("GET", f"{namespace}/secrets/{name}", expect=name.encode())

    await eventually(lambda: read(0))
    yield Plan(read)


NODES = [workload("node-secret", "Secret get by its node, among 5,000 nodes", secret_of_a_node)]
