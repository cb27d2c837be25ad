"""`pinnace envtest`."""

import hashlib
import os
import shlex
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path

from pinnace.server.options.flag import OptionError

_PROGRAMS = ("kube-apiserver", "etcd")
_HEAD = b"#!/bin/sh\n# Written by `pinnace envtest`.\n"


def main(words: list[str]) -> int:
    parser = ArgumentParser(
        "pinnace envtest",
        description="Prints a folder with a kube-apiserver and an etcd for controller-runtime's "
        "envtest: KUBEBUILDER_ASSETS=$(pinnace envtest) go test ./...",
        epilog="While the tests run, PINNACE_CONTROLLERS=true turns the built-in controllers on. "
        "It also takes a list, as --controllers does.",
    )
    parser.add_argument("folder", nargs="?", type=Path, help="default: one in ~/.cache/pinnace")
    folder = (parser.parse_args(words).folder or _default_folder()).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / name for name in _PROGRAMS]
        if taken := next(filter(_is_anothers, paths), None):
            raise OptionError(f"{taken} is another program: name an empty folder")
        for path in paths:
            _write_program(path)
    except OSError as error:
        raise OptionError(f"cannot write to {folder}: {error.strerror}") from None
    print(folder)
    return 0


def _default_folder() -> Path:
    """One for each installation, so that two projects never run each other's."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    installation = hashlib.sha256(os.fsencode(sys.executable)).hexdigest()[:12]
    return cache / "pinnace" / "envtest" / installation


def _is_anothers(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as present:
        return present.read(len(_HEAD)) != _HEAD


def _write_program(path: Path) -> None:
    """Whole or not at all: another test run may be starting it just now."""
    command = f'exec {shlex.quote(sys.executable)} -P -m {__name__} {path.name} "$PPID" "$@"\n'
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(_HEAD + os.fsencode(command))
    os.chmod(draft.name, 0o755)
    os.replace(draft.name, path)
