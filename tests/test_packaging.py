import subprocess
import sys

from tests.support.places import ROOT


def test_a_wheel_serves_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    unpack = [sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path]
    subprocess.run(unpack, check=True)
    # The working folder comes first on the path, so this is the wheel's copy.
    script = "import pinnace.cli.main as m; print(m.__file__, flush=True); m.main()"
    command = [sys.executable, "-c", script, "up", "--in-memory", "--secure-port=0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline().startswith(str(tmp_path))
            assert "is ready" in server.stdout.readline()
        finally:
            server.kill()
