"""`pinnace envtest`, driven as envtest drives it, with kubectl as the Go client."""

import base64
import json
import os
import ssl
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.support.cluster import PINNACE, free_port
from tests.support.places import REFERENCE_BIN, needs_reference
from tests.testing.envtest import Authority, ControlPlane, status_of, write_pair
from tests.testing.things import binding, make, until, widget, widgets

pytestmark = pytest.mark.xdist_group("envtest")


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    cache = tmp_path_factory.mktemp("a cache")
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    printed = subprocess.check_output([*PINNACE, "envtest"], env=environment, text=True)
    assert printed.startswith(str(cache))
    return Path(printed.removesuffix("\n"))


def kubectl(kubeconfig, *words, given=(), refused=False):
    stdin = "\n".join(map(json.dumps, given))
    cache = f"--cache-dir={kubeconfig.parent}/cache"
    command = [REFERENCE_BIN / "kubectl", f"--kubeconfig={kubeconfig}", cache, *words]
    done = subprocess.run(command, input=stdin, text=True, capture_output=True)
    assert bool(done.returncode) == refused, done.stderr
    return done.stderr if refused else done.stdout.strip()


def create(kubeconfig, *objects, **options):
    return kubectl(kubeconfig, "create", "--validate=false", "-f-", given=objects, **options)


class Refuser(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = {"message": "refused by the operator"}
        review["response"] = {"uid": review["request"]["uid"], "allowed": False, "status": status}
        self.send_response_only(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@needs_reference
def test_a_suite_runs(assets, tmp_path):
    with ControlPlane(assets, tmp_path) as plane:
        plane.start_etcd()
        plane.start_apiserver()
        admin = plane.add_user("admin", "system:masters")
        pod = make("v1", "Pod", "p", spec={"containers": [{"name": "c", "image": "i"}]})
        robot = make("v1", "ServiceAccount", "robot")
        create(admin, widgets(), pod, robot, binding("system:node-proxier", "second", "Group"))
        create(admin, widget("w"))
        assert kubectl(admin, "get", "sa", "-oname") == "serviceaccount/robot"  # no controllers

        user = plane.add_user("alice", "first", "second")
        assert kubectl(user, "get", "services", "-oname") == "service/kubernetes"
        assert "Forbidden" in kubectl(user, "get", "pods", refused=True)
        review = make("authentication.k8s.io/v1", "TokenReview", "")
        review["spec"] = {"token": kubectl(admin, "create", "token", "robot")}
        assert "default:robot" in kubectl(admin, "create", "-f-", "-ojson", given=[review])

        authority, tls = Authority(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(*write_pair(tmp_path / "webhook", authority.serving()))
        server = plane.enter_context(HTTPServer(("127.0.0.1", 0), Refuser))
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        webhook = {
            "name": "validate.example.com", "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}//validate",
                "caBundle": base64.b64encode(authority.pem).decode(),
            },
            "rules": [{
                "apiGroups": ["example.com"], "apiVersions": ["v1"], "resources": ["widgets"],
                "operations": ["CREATE"],
            }],
        }  # fmt: skip
        kind = "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"
        create(admin, make(*kind, "v", webhooks=[webhook]))
        assert "refused by the operator" in create(admin, widget("x"), refused=True)

        assert status_of(HTTPConnection("127.0.0.1", plane.etcd_port), "/v2/keys") == 501
    assert "stores nothing" in plane.log("etcd")
    assert [line for line in plane.log("kube-apiserver").splitlines() if line[0] == "E"] == []
    assert not (tmp_path / ".pinnace").exists()


@needs_reference
def test_a_variable_turns_the_controllers_on(assets, tmp_path):
    with ControlPlane(assets, tmp_path, {"PINNACE_CONTROLLERS": "true"}) as plane:
        plane.start_etcd()
        plane.start_apiserver()
        admin = plane.add_user("admin", "system:masters")
        kubectl(admin, "create", "namespace", "shop")
        assert "deleted" in kubectl(admin, "delete", "namespace", "shop", "--timeout=60s")


def test_an_unknown_controller_is_refused(assets):
    environment = os.environ | {"PINNACE_CONTROLLERS": "deployment"}
    done = subprocess.run([assets / "kube-apiserver"], env=environment, capture_output=True)
    assert done.returncode == 1
    assert b"PINNACE_CONTROLLERS: cannot use 'deployment'" in done.stderr


def test_a_killed_test_run_leaves_no_process(assets):
    port = free_port()
    script = "import subprocess, sys; subprocess.run(sys.argv[1:], process_group=0)"
    etcd = [assets / "etcd", f"--listen-client-urls=http://127.0.0.1:{port}"]
    with subprocess.Popen([sys.executable, "-c", script, *etcd]) as parent:
        until(lambda: status_of(HTTPConnection("127.0.0.1", port), "/health"))
        parent.kill()
    until(lambda: not status_of(HTTPConnection("127.0.0.1", port), "/health"))


def test_real_programs_are_not_overwritten(tmp_path):
    (tmp_path / "etcd").write_bytes(b"\x7fELF")
    done = subprocess.run([*PINNACE, "envtest", tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert os.listdir(tmp_path) == ["etcd"]
    assert (tmp_path / "etcd").read_bytes() == b"\x7fELF"
