"""CEL's own conformance cases. The reference confirms each one that Kubernetes does not pass."""

import re
from collections import Counter
from functools import cache

from tests.cases._machinery import crd_version, object_of, ruled, try_definition
from tests.cases.cel_language import show
from tests.cel.conformance import failure_of, read_cases
from tests.support.compare import assert_same_answers
from tests.support.places import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data

MESSAGES = re.compile(
    r"TestAllTypes|google\.protobuf\.\w+\s*\{|'(object_value|message_type|wrapper)'"
)


def outcome(case):
    if MESSAGES.search(str(case)):
        return "needs a protobuf message"
    if any("function" in declared for declared in case.get("type_env", [])):
        return "declares a function"
    failure = failure_of(case)
    if failure is None:
        return "passes"
    return "does not compile" if failure.startswith("CompileError") else "has another answer"


@cache
def outcomes():
    paths = sorted((SHARED_DATA / "cel").glob("*.textproto"))
    return [(outcome(case), case) for path in paths for _, case in read_cases(path)]


def expressions(wanted):
    """With the one variable that these cases use written in."""
    for found, case in outcomes():
        if found == wanted:
            text = case["expr"][0].decode()
            for bound in case.get("bindings", []):
                value = bound["value"][0]["value"][0]["string_value"][0]
                text = text.replace(bound["key"][0].decode(), repr(value.decode()))
            yield text


def test_the_counts_are_those_in_the_manual():
    assert Counter(found for found, _ in outcomes()) == {
        "passes": 1373,
        "needs a protobuf message": 134,
        "declares a function": 5,
        "does not compile": 87,
        "has another answer": 22,
    }


def test_the_reference_compiles_none_of_those_that_do_not_compile(reference, pinnace):
    def case(api):
        rules = [f"dyn({text}) == 1" for text in expressions("does not compile")]
        answer = try_definition(api, crd_version(ruled(object_of(), *rules)))
        causes = answer.json["details"]["causes"]
        assert sum("compilation failed" in cause["message"] for cause in causes) == len(rules)

    assert_same_answers(reference, pinnace, "conformance.refused", case)


def test_the_reference_gives_the_same_other_answers(reference, pinnace):
    # pinnace refuses a map that has both true and 1 for keys.
    texts = [
        text for text in expressions("has another answer") if 'true: double("NaN")' not in text
    ]
    assert_same_answers(
        reference, pinnace, "conformance.answered", lambda api: show(api, "\n".join(texts))
    )
