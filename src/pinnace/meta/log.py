"""Logs in klog's line format, or as JSON. What a user sent can never start a line of its own."""

import logging
import os
import sys
import time
from typing import Any

import orjson

from pinnace.meta.text import quote, show

_logger = logging.getLogger("pinnace")
_verbosity = 0


def configure(verbosity: int, as_json: bool) -> None:
    global _verbosity
    _verbosity = verbosity
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter() if as_json else _KlogFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    _logger.setLevel(logging.INFO)


def verbose(level: int) -> bool:
    return _verbosity >= level


def info(message: str, /, **values: Any) -> None:
    """With values this is a structured line: `"message" key="value"`."""
    _logger.info("%s", message, extra={"values": values}, stacklevel=2)


def warning(message: str, /, **values: Any) -> None:
    _logger.warning("%s", message, extra={"values": values}, stacklevel=2)


def error(message: str, /, **values: Any) -> None:
    _logger.error("%s", message, extra={"values": values}, stacklevel=2)


def exception(message: str, /, **values: Any) -> None:
    """An error that we did not plan for, with its traceback."""
    _logger.exception("%s", message, extra={"values": values}, stacklevel=2)


def block(lines: list[str]) -> None:
    """One entry of several lines, such as a trace."""
    _logger.info("%s", lines[0], extra={"values": {}, "more": lines[1:]}, stacklevel=2)


def _one_line(text: str) -> str:
    return text if text.isprintable() else quote(text)[1:-1]


class _KlogFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        values: dict[str, Any] = getattr(record, "values", {})
        text = quote(record.getMessage()) if values else _one_line(record.getMessage())
        for key, value in values.items():
            text += f" {key}={show(str(value) if isinstance(value, Exception) else value)}"
        more = [_one_line(line) for line in getattr(record, "more", ())]
        if record.exc_info:
            more = ["\t" + line for line in self.formatException(record.exc_info).splitlines()]
        moment = time.strftime("%m%d %H:%M:%S", time.localtime(record.created))
        return "\n".join([
            f"{record.levelname[0]}{moment}.{int(record.created % 1 * 1e6):06d} {os.getpid():7d} "
            f"{record.filename}:{record.lineno}] {text}",
            *more,
        ])  # fmt: skip


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "ts": record.created * 1000,
            "caller": f"{record.filename}:{record.lineno}",
            "msg": "\n".join([record.getMessage(), *getattr(record, "more", ())]),
        }
        if record.levelno < logging.ERROR:
            entry["v"] = 0
        if record.exc_info:
            entry["err"] = self.formatException(record.exc_info)
        return orjson.dumps(entry | getattr(record, "values", {}), default=str).decode()
