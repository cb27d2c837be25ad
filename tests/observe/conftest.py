import http.server
import json
import threading

import pytest


class Receiver(http.server.ThreadingHTTPServer):
    """An audit webhook. It answers with each of `codes` in turn, and then with 200."""

    def __init__(self, kubeconfig):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.events, self.codes = [], []
        self.answering = threading.Event()
        self.answering.set()
        self.flag = f"--audit-webhook-config-file={kubeconfig}"
        cluster = {"server": f"http://127.0.0.1:{self.server_port}/"}
        kubeconfig.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "a",
            "clusters": [{"name": "a", "cluster": cluster}], "users": [{"name": "a", "user": {}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        }))  # fmt: skip

    def stages(self, audit_id):
        return [event["stage"] for event in self.events if event["auditID"] == audit_id]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        code = receiver.codes.pop(0) if receiver.codes else 200
        if code == 200:
            receiver.events += body["items"]
        receiver.answering.wait(60)
        if code:  # else it hangs up
            self.send_response(code)
            self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(tmp_path):
    with Receiver(tmp_path / "receiver.json") as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
