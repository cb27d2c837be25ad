"""What the server asks of a kubelet, and what it refuses to ask of anyone."""

import contextlib
import json

import websocket

from tests.cases._objects import (
    CORE,
    NODES,
    PODS,
    SERVICES,
    Backend,
    container,
    deny,
    hook,
    named,
    note_message,
    operations,
    pod,
    proxied,
    refusing_url,
    service,
    temporary,
    webhooks,
)

SPDY = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"}


def node(api, address, port=0, kind="InternalIP"):
    status = {
        "addresses": [{"type": kind, "address": address}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
    }
    return temporary(api, NODES, named(api.ns, status=status))


@contextlib.contextmanager
def kubelet(api, respond):
    """Runs the Pod "web". Yields the calls that it gets."""
    api.post(PODS, pod(nodeName=api.ns), record=False)
    with Backend(api, respond) as backend, node(api, "127.0.0.1", backend.port):
        yield backend.calls


def refused(api, path, method="GET", **options):
    note_message(api, api.request(method, path, **options))


def open_websocket(api, path, *protocols):
    peer = websocket.create_connection(
        f"wss://127.0.0.1:{api.server.port}{path}".format(ns=api.ns),
        header=["Authorization: Bearer admin"],
        subprotocols=protocols,
        sslopt={"context": api.server.tls},
        http_no_proxy=["*"],
        timeout=30,
    )
    return contextlib.closing(peer)


def case_log_options_reach_the_kubelet(api):
    with kubelet(api, lambda _: (200, b"a line\n")) as calls:
        for query in (
            "",
            "container=main&follow=1&previous=true&timestamps&tailLines=0&limitBytes=9&other=1",
            "sinceSeconds=5&follow=false&insecureSkipTLSVerifyBackend=true",
            "stream=All",
            "sinceTime=2024-05-06T09:08:09%2B02:00",
        ):
            api.get(f"{PODS}/web/log?{query}", keep=bytes.decode)
        api.get(f"{PODS}/web/log", headers={"Accept": "text/plain"})
        api.note("calls", [proxied(call) for call in calls])


def case_a_log_over_websocket(api):
    """Only its start is compared: the reference drops what it reads together with the end."""
    with kubelet(api, lambda _: (200, b"a line\n" * 1000)):
        for protocols in ([], ["binary.k8s.io"], ["other", "base64.binary.k8s.io"], ["other"]):
            try:
                with open_websocket(api, f"{PODS}/web/log", *protocols) as peer:
                    frames = [peer.recv_frame() for _ in range(2)]
            except websocket.WebSocketBadStatusException as error:
                api.note("refused", error.status_code)
            else:
                starts = [[each.opcode, each.data[:8].decode()] for each in frames]
                api.note("frames", [peer.subprotocol, starts])


def case_log_refusals(api):
    two = {"containers": [container("a"), container("b")], "initContainers": [container("first")]}
    api.post(PODS, pod("two", **two), record=False)
    api.post(PODS, pod("lost", nodeName="no-such-node"), record=False)
    api.get(f"{PODS}/two/log?container=first")
    for path in ("absent/log", "lost/log", "two/log", "two/log?container=c", "two/log/more"):
        refused(api, f"{PODS}/{path}")
    for query in ("tailLines=-1&limitBytes=0&sinceSeconds=0", "tailLines=many"):
        refused(api, f"{PODS}/two/log?{query}")
    refused(api, f"{PODS}/two/log?sinceSeconds=1&sinceTime=2024-05-06T07:08:09Z")
    api.get(f"{PODS}/two/log?sinceTime=yesterday")
    refused(api, f"{PODS}/two/log", "POST")


def case_a_kubelets_refusal_of_a_log(api):
    with kubelet(api, lambda call: (int(call.path.rpartition("=")[2]), b"no\n")):
        for code in (400, 401, 403, 404, 405, 409, 418, 429, 500, 502, 503, 504):
            refused(api, f"{PODS}/web/log?tailLines={code}")


def case_a_kubelet_that_is_not_there(api):
    api.post(PODS, pod(nodeName=api.ns), record=False)
    with refusing_url() as url, node(api, "127.0.0.1", int(url.rstrip("/").rpartition(":")[2])):
        refused(api, f"{PODS}/web/log")
        refused(api, f"{PODS}/web/exec?command=ls&stdout=1", "POST", headers=SPDY)
    with node(api, "127.0.0.1", kind="Other"):
        refused(api, f"{PODS}/web/log")


def case_streams_are_asked_of_the_kubelet_without_credentials(api):
    sent = SPDY | {"Impersonate-User": "admin", "Impersonate-Group": "system:masters"}
    sent |= {"X-Remote-User": "root", "X-Remote-Extra-Scope": "all"}
    with kubelet(api, lambda _: (403, {"not": "today"})) as calls:
        for path in (
            "exec?command=sh&command=-c&command=a+%26+b&stdin=true&stdout=1&tty=0&other=1",
            "exec?command=ls",
            "attach?stderr=true&stdout=true&tty=true&container=main&command=ignored",
            "portforward",
            "portforward?ports=80,443&ports=8080",
        ):
            api.post(f"{PODS}/web/{path}", None, headers=sent)
        api.note("calls", [proxied(call) for call in calls])


def case_stream_refusals(api):
    api.post(PODS, pod("waiting"), record=False)
    with kubelet(api, lambda _: (200, {})):
        for name in ("exec", "attach", "portforward"):
            refused(api, f"{PODS}/web/{name}")
            refused(api, f"{PODS}/web/{name}", headers=SPDY)
            refused(api, f"{PODS}/web/{name}", "PUT", headers=SPDY)
            refused(api, f"{PODS}/waiting/{name}", "POST", headers=SPDY)
            refused(api, f"{PODS}/web/{name}", "POST", headers=SPDY, user="alice")
        refused(api, f"{PODS}/web/exec?container=other", headers=SPDY)
        api.get(f"{PODS}/web/portforward?ports=http", headers=SPDY)


def case_a_websocket_hears_of_the_kubelets_refusal(api):
    with kubelet(api, lambda _: (403, b"Forbidden (user=nobody)")) as calls:
        path = f"{PODS}/web/exec?command=ls&stdout=1"
        with open_websocket(api, path, "v5.channel.k8s.io") as peer:
            api.note("ready", [peer.subprotocol, list(peer.recv())])
            message = peer.recv()
        status = json.loads(message[1:])
        api.note("status", [message[0], status["code"], status["reason"], status["message"]])
        api.note("calls", [[proxied(call), call.headers["Upgrade"]] for call in calls])


def case_connections_pass_admission(api):
    rules = [operations("pods/*", "CONNECT")]
    with webhooks(api, "validating", hook("guard", deny(), rules=rules)) as reviews:
        for path in (
            "exec?command=ls&stdin=1",
            "attach?tty=1",
            "portforward?ports=80",
            "proxy/a/b",
        ):
            api.get(f"{PODS}/web/{path}")
        api.get(f"{PODS}/web/log")
        api.note("reviews", [review["request"] for _, review in reviews])


def case_proxies_refuse_this_machine(api):
    """Each names the server's own port, so that not even a broken guard could reach another."""

    def own_version(plural, name):
        answer = api.get(f"{plural}/https:{name}:{api.server.port}/proxy/version", record=False)
        api.note(plural, [answer.code, answer.json.get("message")])

    api.post(PODS, pod(), record=False)
    own_version(PODS, "web")
    status = {"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}
    api.patch(f"{PODS}/web/status", "merge", {"status": status}, record=False)
    own_version(PODS, "web")
    for address in ("127.0.0.1", "localhost", "::ffff:127.0.0.1"):
        with node(api, address, api.server.port):
            refused(api, f"{NODES}/{api.ns}/proxy/version")
            own_version(NODES, api.ns)


def case_proxy_refusals(api):
    for plural in (PODS, SERVICES, NODES):
        for name in ("absent", "ftp:a:1", "a:b:c:d", ":80"):
            refused(api, f"{plural}/{name}/proxy/")
    api.post(SERVICES, service(), record=False)
    for name in ("web", "web:81", "web:80"):
        refused(api, f"{SERVICES}/{name}/proxy/")
    api.post(f"{CORE}/endpoints", named("web"), record=False)
    refused(api, f"{SERVICES}/web:80/proxy/")
