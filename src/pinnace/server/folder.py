"""The data folder, which only its owner may read."""

import os
import tempfile
from pathlib import Path

from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options

DEFAULT_FOLDER = Path(".pinnace")


class Folder:
    """Made when it is first asked for: a server that is given everything writes nothing."""

    def __init__(self, options: Options) -> None:
        self._path = options.data_dir
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        # Nobody will look here for a kubeconfig or a store, so what is made need not outlive us.
        self._fleeting = options.in_memory and bool(
            options.kubeconfig_out or options.client_ca_file
        )

    def __call__(self) -> Path:
        if self._path is None and self._fleeting:
            self._scratch = tempfile.TemporaryDirectory(prefix="pinnace-")
            self._path = Path(self._scratch.name)
        path = self._path or DEFAULT_FOLDER
        if not path.exists():
            make_private_folder("data-dir", path)
            write_private(path / ".gitignore", b"*\n")
        return path

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()


def make_private_folder(flag: str, path: Path) -> None:
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OptionError(f"cannot make {path}: {error.strerror}; see --{flag}") from None


def write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and never readable by others."""
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise OptionError(
            f"cannot write {path}: {error.strerror}; name a place that this user can write"
        ) from None
