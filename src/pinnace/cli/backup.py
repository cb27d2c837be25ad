"""`pinnace backup`."""

from argparse import ArgumentParser
from pathlib import Path

from pinnace.server.folder import DEFAULT_FOLDER
from pinnace.server.options.flag import OptionError


def main(words: list[str]) -> int:
    parser = ArgumentParser(
        "pinnace backup",
        description="Copies the embedded store to a file, as it is at one revision. "
        "The server may be running. Certificates and keys are not included.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="where to write the backup")
    parser.add_argument("--data-dir", type=Path, default=DEFAULT_FOLDER, help="default: .pinnace")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    given = parser.parse_args(words)

    from pinnace.storage.errors import StorageError
    from pinnace.storage.sqlite.backup import back_up
    from pinnace.storage.sqlite.database import FILE_NAME

    store = given.data_dir / FILE_NAME
    if not store.exists():
        raise OptionError(f"there is no store in {given.data_dir}: name its folder with --data-dir")
    if given.file.is_dir() or not given.file.parent.is_dir():
        raise OptionError(f"cannot write {given.file}: name a file in a folder that exists")
    if str(given.file.resolve()).startswith(str(store.resolve())):
        raise OptionError(f"{given.file} would be taken for part of the store: choose another name")
    if given.file.exists() and not given.force:
        raise OptionError(f"{given.file} exists: choose another name, or pass --force")
    try:
        copy = back_up(given.data_dir, given.file)
    except StorageError as error:
        raise OptionError(error.message) from None
    print(f"Backed up {copy.objects} objects at revision {copy.revision} to {given.file}")
    return 0
