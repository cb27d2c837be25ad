"""Steps for cases about a kind's rules, where the wording matters as well as the causes."""

from tests.cases._objects import DRY_RUN, edit
from tools.variants.answers import lines_of


def tell(api, answer):
    """Records the whole of an answer that was asked for with `record=False`."""
    warnings = answer.headers.get_all("Warning", [])
    lines = lines_of(answer.code, warnings, answer.raw)
    api.note("answer", sorted(line for line in lines if ".managedFields" not in line))
    return answer


def tell_creates(api, path, *bodies):
    for body in bodies:
        tell(api, api.post(path + DRY_RUN, body, record=False))


def tell_updates(api, path, *variants, dry_run=False):
    """Each variant changes dotted paths in the object as the one before has left it."""
    for changes in variants:
        api.note("changing", list(changes))
        body = edit(api.get(path, record=False).json, changes)
        tell(api, api.put(path + DRY_RUN * dry_run, body, record=False))


def names_matching(api, path, *selectors):
    for selector in selectors:
        api.note("selecting", selector)
        api.get(
            f"{path}?fieldSelector={selector}",
            keep=lambda found: [item["metadata"]["name"] for item in found["items"]],
        )
