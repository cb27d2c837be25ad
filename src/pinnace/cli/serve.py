"""`pinnace serve`."""

from collections.abc import Callable

from pinnace import __version__
from pinnace.cli.help import flags_help
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options, parse_options


def main(
    words: list[str], command: str = "pinnace serve", adapt: Callable[[Options], None] | None = None
) -> int:
    if "--help" in words or "-h" in words:
        print(f"Runs the API server.\n\nUsage: {command} [FLAGS]\n\n{flags_help()}")
    elif "--version" in words:
        print(f"pinnace {__version__}")
    else:
        options = parse_options(words)
        if adapt:
            adapt(options)
        _serve(options)
    return 0


def as_kube_apiserver(words: list[str]) -> int:
    stores = ("--etcd-servers", "--data-dir", "--in-memory", "--help", "-h", "--version")
    if not any(word.partition("=")[0] in stores for word in words):
        raise OptionError("name the storage: --etcd-servers, --data-dir or --in-memory")
    return main(["--bind-address=0.0.0.0", *words], "pinnace-apiserver")


def _serve(options: Options) -> None:
    import gc

    gc.disable()  # imports make no garbage; the server turns it on again once it has started
    from pinnace.server.process import run

    run(options)
