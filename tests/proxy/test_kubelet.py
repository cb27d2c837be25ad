"""A real kubelet joins, runs a real Pod, and kubectl reaches it through pinnace."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.places import ROOT, needs_reference


def can_run_containers():
    probe = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    return (
        shutil.which("apt-get")
        and os.geteuid() == 0
        and subprocess.run(probe, capture_output=True).returncode == 0
    )


@needs_reference
@pytest.mark.timeout(800)
def test_every_step_of_the_kubelet_scenario_holds():
    if not can_run_containers():
        pytest.skip("it needs Debian, root, and leave to make namespaces")
    if str(ROOT).startswith(("/opt/", "/run/", "/var/lib/", "/var/log/")):
        pytest.skip("the scenario hides the folder that the checkout is in")
    command = ["bash", ROOT / "tests" / "scenarios" / "kubelet.sh", "pinnace"]
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "20 of 20 steps hold" in done.stdout, done.stdout + done.stderr
