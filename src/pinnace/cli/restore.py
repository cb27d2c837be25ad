"""`pinnace restore`."""

from argparse import ArgumentParser
from pathlib import Path

from pinnace.server.folder import DEFAULT_FOLDER, Folder
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options

_LARGEST_BUMP = 10**15


def main(words: list[str]) -> int:
    parser = ArgumentParser(
        "pinnace restore",
        description="Brings a backup back, with its revisions moved forward so that every client "
        "lists again. The server must be stopped.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="made by pinnace backup")
    parser.add_argument("--data-dir", type=Path, default=DEFAULT_FOLDER, help="default: .pinnace")
    parser.add_argument(
        "--force", action="store_true", help="if the folder has a store, keep it under another name"
    )
    parser.add_argument(
        "--bump-revision", type=int, default=0, metavar="N", help="move forward by at least N"
    )
    given = parser.parse_args(words)

    from pinnace.storage.errors import StorageError
    from pinnace.storage.sqlite.backup import restore

    if not given.file.is_file():
        raise OptionError(f"there is no file {given.file}")
    if not 0 <= given.bump_revision <= _LARGEST_BUMP:
        raise OptionError(f"--bump-revision must be between 0 and {_LARGEST_BUMP}")
    options = Options()
    options.data_dir = given.data_dir
    try:
        copy = restore(given.file, Folder(options)(), given.force, given.bump_revision)
    except StorageError as error:
        raise OptionError(error.message) from None
    print(f"Restored {copy.objects} objects to {given.data_dir}, now at revision {copy.revision}")
    if copy.displaced:
        print(f"The store that was there is kept as {copy.displaced}")
    return 0
