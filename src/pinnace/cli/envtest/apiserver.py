"""The kube-apiserver that envtest runs: always in memory, whatever --etcd-servers says."""

import os
from contextlib import suppress

from pinnace.cli import serve
from pinnace.server.options.flag import OptionError, parse_bool
from pinnace.server.options.parser import FLAGS, Options


def main(words: list[str]) -> int:
    return serve.main(words, "kube-apiserver", _adapt)


def _adapt(options: Options) -> None:
    options.etcd_servers, options.in_memory = (), True
    if "controllers" not in options.given:
        options.controllers = _controllers(os.environ.get("PINNACE_CONTROLLERS", ""))


def _controllers(text: str) -> tuple[str, ...]:
    with suppress(ValueError):
        return ("*",) if parse_bool(text) else ()
    try:
        return tuple(FLAGS["controllers"].parse(text))
    except ValueError as error:
        raise OptionError(f"PINNACE_CONTROLLERS: cannot use {text!r}: {error}") from None
