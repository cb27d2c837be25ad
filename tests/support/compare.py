"""Runs a case on two servers and shows where their answers differ.

A case is a function `case_NAME(api)` in tests/cases. It asserts nothing itself: each answer that it
receives is recorded, and the reference's answers are the expected ones. Compared: status code,
content type, the number of warnings, and the whole body less uids, resource versions, times and
allocated addresses. Of a failure: its reason, details, and each cause's type and field. A case
passes wording that clients depend on to `api.note`.
"""

import difflib
import importlib
import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.api import Api
from tests.support.places import ROOT


def all_cases():
    return {
        f"{path.stem}.{name.removeprefix('case_')}": case
        for path in sorted((ROOT / "tests" / "cases").glob("[!_]*.py"))
        for name, case in vars(importlib.import_module(f"tests.cases.{path.stem}")).items()
        if name.startswith("case_")
    }


def transcript(server, name, case):
    """The case's answers as lines, and the error that stopped it, if one did."""
    api = Api(server, name)
    stopped = None
    try:
        case(api)
    except Exception as error:  # a wrong answer usually surfaces as a missing key further on
        api.transcript.append({"the case stopped": repr(error)})
        stopped = error
    return json.dumps(api.transcript, indent=1, sort_keys=True).splitlines(), stopped


def assert_same_answers(reference, pinnace, name, case):
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(transcript, server, name, case) for server in (reference, pinnace)]
        (expected, stopped), (actual, _) = (run.result() for run in runs)
    if stopped:
        raise AssertionError("the case does not run on the reference") from stopped
    assert expected != ["[]"], "the case records nothing"
    difference = list(
        difflib.unified_diff(expected, actual, "reference", "pinnace", n=6, lineterm="")
    )
    if difference:
        raise AssertionError("\n".join(difference[:200]))
