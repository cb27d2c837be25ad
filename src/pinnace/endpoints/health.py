"""/healthz, /livez and /readyz."""

from collections.abc import Callable

from pinnace.endpoints.answers import page_not_found, text_answer
from pinnace.endpoints.exchange import Exchange
from pinnace.meta.text import quote
from pinnace.transport.http import Response

Check = Callable[[], bool]


class Health:
    def __init__(self) -> None:
        # That the loop answers at all is what `ping` shows.
        self.live: dict[str, Check] = {"ping": lambda: True}
        self.ready: dict[str, Check] = {}  # besides those

    async def serve(self, exchange: Exchange) -> Response:
        name, below, only = exchange.call.path.removeprefix("/").partition("/")
        checks = self.live | self.ready if name == "readyz" else self.live
        if below:
            if only not in checks:
                return page_not_found()
            passed = checks[only]()
            return text_answer(
                200 if passed else 500, "ok" if passed else "internal server error\n"
            )
        excluded = {
            word for words in exchange.query.get("exclude", ()) for word in words.split(",")
        }
        results = {check: None if check in excluded else run() for check, run in checks.items()}
        passed = False not in results.values()
        if passed and "verbose" not in exchange.query:
            return text_answer(200, "ok")
        verdicts = {
            True: "[+]{} ok",
            None: "[+]{} excluded: ok",
            False: "[-]{} failed: reason withheld",
        }
        lines = [verdicts[result].format(check) for check, result in results.items()]
        if unknown := sorted(excluded - set(checks)):
            listed = ",".join(map(quote, unknown))
            lines.append(f"warn: some health checks cannot be excluded: no matches for {listed}")
        lines.append(f"{name} check {'passed' if passed else 'failed'}\n")
        return text_answer(200 if passed else 500, "\n".join(lines))
