"""Writes docs/flags.md: `python -m tools.flags_page`."""

from pathlib import Path

from pinnace.cli.help import describe
from pinnace.server.features import HONOURED
from pinnace.server.options.parser import GROUPS
from pinnace.server.options.unsupported import FIXED, REFUSED, WITHOUT_EFFECT

PAGE = Path(__file__).parent.parent / "docs" / "flags.md"
INTRODUCTION = """\
# Flags

`pinnace serve` takes `kube-apiserver`'s flags in their spellings: `--a=b`, `--a b`, bare booleans,
repeats and comma lists. Each flag of `kube-apiserver` 1.34 is supported, without effect, or
refused. Any other flag stops the start. `python -m tools.flags_page` writes this page.
"""
GATES = f"""
### Feature gates

| `--feature-gates` names | Result |
|---|---|
| Any gate, at its default | Accepted |
| {", ".join(f"`{name}`" for name in HONOURED)} | Honoured |
| A gate of the kubelet, scheduler, proxy or controller manager | Logged as having no effect |
| A gate that tunes the Go server's caches or clients | Logged as having no effect |
| A gate for a setting that is refused anyway, such as `KMSv1` | Logged as having no effect |
| Any other | Refused |

### APIs

| `--runtime-config` names | Result |
|---|---|
| A version or resource that is served | Honoured |
| `api/all`, `api/ga`, `api/beta`, `api/alpha` | Honoured, but they add no API |
| A version with no resources, such as `batch/v1beta1=true` | Logged as having no effect |
| Another alpha or beta version, such as `resource.k8s.io/v1beta1=true` | Refused |
"""


def table(title, heading, rows):
    cells = (f"| `{flag}` | {text.replace('|', '&#124;')} |\n" for flag, text in rows)
    return f"\n{title}\n\n| Flag | {heading} |\n|---|---|\n{''.join(cells)}"


def refused(name):
    return f"--{name}={str(not FIXED[name]).lower()}" if name in FIXED else f"--{name}"


def page():
    supported = (
        table(
            f"### {title}",
            "Meaning",
            [(f"--{f.name} {f.placeholder}".strip(), describe(f)) for f in flags],
        )
        for title, flags in GROUPS.items()
    )
    return "".join([
        INTRODUCTION,
        "\n## Supported\n",
        *supported,
        GATES,
        table(
            "## Without effect\n\nThese are accepted, and the log says that they have no effect.",
            "Why",
            [(f"--{name}", why) for name, why in sorted(WITHOUT_EFFECT.items())],
        ),
        table(
            "## Refused\n\nThese stop the start: to ignore one could leave a silent hole. "
            "Where a value\nis shown, the other value is accepted.",
            "Why",
            [(refused(name), why) for name, why in sorted(REFUSED.items())],
        ),
    ])  # fmt: skip


if __name__ == "__main__":
    PAGE.write_text(page())
