"""`pinnace up`."""

from pinnace.cli import serve


def main(words: list[str]) -> int:
    return serve.main(["--controllers=*", *words], "pinnace up")
