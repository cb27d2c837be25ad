"""The text of `pinnace serve --help`."""

from pinnace.server.options.flag import Flag
from pinnace.server.options.parser import GROUPS


def flags_help() -> str:
    import textwrap

    lines = []
    for title, flags in GROUPS.items():
        lines.append(f"{title}:")
        for flag in flags:
            lines.append(f"  --{flag.name} {flag.placeholder}".rstrip())
            lines += textwrap.wrap(
                describe(flag), 100, initial_indent=" " * 6, subsequent_indent=" " * 6
            )
        lines.append("")
    lines.append("kube-apiserver's other flags are either logged as having no effect, or refused.")
    return "\n".join(lines)


def describe(flag: Flag) -> str:
    return f"{flag.about} Default: {shown}." if (shown := _default(flag)) else flag.about


def _default(flag: Flag) -> str:
    match flag.default:
        case True:
            return "true"
        case float(seconds) if seconds and flag.placeholder == "DURATION":
            return f"{seconds:g}s"
        case range() as ports:
            return f"{ports[0]}-{ports[-1]}"
        case [*items]:
            return ",".join(map(str, items))
    return str(flag.default or "")
