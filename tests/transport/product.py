"""A whole pinnace, under caps on its memory and its time."""

import contextlib
import os
import re
import resource
import time
from pathlib import Path

from tests.support.api import Api
from tests.transport.peers import MIB, Http2, Port

ADMIN = [("authorization", "Bearer admin")]
_HEADROOM = 2048 * MIB  # so that a broken limit fails its test and not the machine


class Product(Port):
    def __init__(self, cluster, name):
        super().__init__(cluster.folder, cluster.port)
        self.api = Api(cluster, name)
        self.config_maps = f"/api/v1/namespaces/{self.api.ns}/configmaps"
        self.pid = cluster.processes["server"].pid
        self._earlier = len(cluster.log())

    def log(self):
        """Since this test began."""
        return self.api.server.log()[self._earlier :]

    def memory(self, kind="VmRSS"):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024

    def cpu_seconds(self):
        times = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return sum(map(int, times)) / os.sysconf("SC_CLK_TCK")

    def rests(self):
        spent = self.cpu_seconds()
        time.sleep(0.3)
        return self.cpu_seconds() == spent

    def watches(self):
        metrics = self.api.get("/metrics", record=False).raw.decode()
        return sum(map(float, re.findall(r"(?m)^apiserver_longrunning_requests\S* (.*)", metrics)))

    def serves_others(self):
        with contextlib.closing(Http2(self)) as client:
            return client.call("GET", "/api/v1/namespaces/default", ADMIN)[0] == 200

    @contextlib.contextmanager
    def unharmed(self, mebibytes, cpu_seconds=20):
        """Its peak memory grows by no more, and it serves others while the block's clients stay."""
        cap = self.memory("VmData") + _HEADROOM
        resource.prlimit(self.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")  # forgets the peak
        memory, spent = self.memory(), self.cpu_seconds()
        yield
        assert self.serves_others()
        assert (self.memory("VmHWM") - memory) / MIB < mebibytes
        assert self.cpu_seconds() - spent < cpu_seconds
