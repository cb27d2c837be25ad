"""Steps that record the wording of refusals and warnings too."""

from tests.cases._objects import DRY_RUN, code_only, edit
from tools.variants.answers import lines_of


def worded(api, answer):
    warnings = answer.headers.get_all("Warning", [])
    api.note("warnings", warnings)
    if answer.code >= 300:
        api.note("wording", sorted(lines_of(answer.code, [], answer.raw)))
    return answer


def _prefixed(variants, under):
    return [{f"{under}.{k}" if under else k: v for k, v in each.items()} for each in variants]


def creates(api, path, base, *variants, under="", keep=code_only):
    """Creates each variant of `base` as a dry run."""
    for changes in _prefixed(variants, under):
        api.note("variant", str(changes)[:200])
        worded(api, api.post(path + DRY_RUN, edit(base, changes), keep=keep))


def updates(api, path, *variants, under="", keep=code_only):
    """Reads the object, changes it and writes it back, once for each variant."""
    for changes in _prefixed(variants, under):
        api.note("variant", str(changes)[:200])
        worded(api, api.put(path, edit(api.get(path, record=False).json, changes), keep=keep))
