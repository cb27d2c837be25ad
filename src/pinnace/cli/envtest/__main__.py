"""`python -m pinnace.cli.envtest PROGRAM PARENT_PID [FLAG ...]`, as the two scripts run it."""

import os
import signal
import sys
from importlib import import_module

from pinnace.cli.main import run_command
from pinnace.server.parent import when_orphaned

program, parent, *words = sys.argv[1:]
# `go test` that times out or panics stops nothing that it started.
when_orphaned(int(parent), lambda: os.kill(os.getpid(), signal.SIGTERM))
module = import_module(f"pinnace.cli.envtest.{program.removeprefix('kube-')}")
sys.exit(run_command(module.main, words))
