"""`pinnace migrate`."""

from argparse import ArgumentParser

from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import parse_options


def main(words: list[str]) -> int:
    parser = ArgumentParser(
        "pinnace migrate",
        usage="%(prog)s --to {etcd,embedded} --etcd-servers URL,... [--data-dir PATH] [FLAGS]",
        description="Copies every object from the embedded store to etcd, or back, and checks the "
        "copy. The target must be empty; the source is left as it is. Stop the servers first.",
        epilog="It takes the storage flags of pinnace serve: --data-dir, --etcd-servers, "
        "--etcd-cafile, --etcd-certfile, --etcd-keyfile, --etcd-prefix, --event-ttl, "
        "--storage-media-type and --encryption-provider-config.",
        allow_abbrev=False,
    )
    parser.add_argument("--to", required=True, choices=("etcd", "embedded"), help="the target")
    given, rest = parser.parse_known_args(words)
    options = parse_options(rest)
    if not options.etcd_servers:
        raise OptionError("name the etcd with --etcd-servers")

    import asyncio

    from pinnace.server import migration
    from pinnace.storage.errors import StorageError

    move = migration.to_etcd if given.to == "etcd" else migration.to_embedded
    try:
        asyncio.run(move(options, lambda line: print(line, flush=True)))
    except StorageError as error:
        raise OptionError(error.message) from None
    except KeyboardInterrupt:
        raise OptionError(
            "interrupted: the source is intact, but the target is not whole"
        ) from None
    return 0
