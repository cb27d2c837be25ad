"""`pinnace COMMAND`, and `pinnace-apiserver`."""

import sys
from collections.abc import Callable
from importlib import import_module

from pinnace import __version__
from pinnace.server.options.flag import OptionError

# Each is a module of this package with a `main(words)`.
COMMANDS = {
    "up": "Run the API server with its built-in controllers.",
    "serve": "Run the API server and nothing else.",
    "envtest": "Print a folder for KUBEBUILDER_ASSETS, to run Go tests on pinnace.",
    "backup": "Copy the embedded store to a file, while it runs.",
    "restore": "Bring a backup back.",
    "migrate": "Copy all objects from the embedded store to etcd, or back.",
}


def main() -> int:
    name, *words = sys.argv[1:] or ["--help"]
    if name in ("--version", "version"):
        print(f"pinnace {__version__}")
        return 0
    if name in ("-h", "--help", "help"):
        print("The Kubernetes API server, in Python.\n\nUsage: pinnace COMMAND [FLAGS]\n")
        print(*(f"  {command:9}{about}" for command, about in COMMANDS.items()), sep="\n")
        print("\n`pinnace COMMAND --help` lists a command's flags.")
        return 0
    if name not in COMMANDS:
        print(f"pinnace: no command {name!r}; try {', '.join(COMMANDS)}", file=sys.stderr)
        return 2
    return run_command(import_module(f"pinnace.cli.{name}").main, words)


def apiserver() -> int:
    from pinnace.cli.serve import as_kube_apiserver

    return run_command(as_kube_apiserver, sys.argv[1:])


def run_command(command: Callable[[list[str]], int], words: list[str]) -> int:
    try:
        return command(words)
    except OptionError as error:
        print(f"pinnace: {error}", file=sys.stderr)
        return 1
