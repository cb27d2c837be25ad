"""Real clients at work: each script prints a line for each step, and fails if one does."""

import re

import pytest

from tests.support import cluster, kubeadm
from tests.support.places import ROOT, needs_reference, needs_shared_data

pytestmark = [needs_reference, pytest.mark.timeout(800)]


def steps_held(server, script):
    done = server.run("bash", ROOT / "tests" / "scenarios" / script, check=False)
    failures = [line for line in done.stdout.splitlines() if not line.startswith("ok ")]
    assert done.returncode == 0, "\n".join(failures) + done.stderr
    assert "Traceback" not in server.log()
    return re.search(r"(\d+ of \d+) steps hold", done.stdout)[1]


def test_everyday_work_with_kubectl_and_helm():
    with cluster.start("pinnace") as server:
        assert steps_held(server, "kubectl.sh") == "46 of 46"


@needs_shared_data
def test_a_cluster_boots_on_kubeadms_flags_and_certificates_and_installs_its_add_ons():
    with kubeadm.start() as server:
        assert steps_held(server, "bootstrap.sh") == "69 of 69"
