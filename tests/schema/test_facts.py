import pytest

from pinnace.schema import facts
from pinnace.schema.zero import zero_value
from tests.support.places import needs_reference
from tools.facts.table import FOLDER, table_files


@needs_reference
def test_the_committed_table_is_current():
    written = table_files()
    assert written.keys() == {path.name for path in FOLDER.iterdir()}
    stale = [name for name, text in written.items() if (FOLDER / name).read_text() != text + "\n"]
    assert not stale, "run `python -m tools.facts`"


def test_lists_and_maps_merge_as_declared():
    spec = facts.type_of("v1", "PodSpec").members
    assert (spec["containers"].type.atomic, spec["containers"].type.keys) == (False, ("name",))
    assert spec["tolerations"].type.atomic
    assert spec["nodeSelector"].type.atomic
    assert spec["volumes"].patch_strategies == ("merge", "retainKeys")
    ports = facts.type_of("v1", "Container").members["ports"]
    assert (ports.merge_key, ports.type.keys) == ("containerPort", ("containerPort", "protocol"))
    assert ports.type.items.members["protocol"].default == "TCP"
    finalizers = facts.type_of("v1", "ObjectMeta").members["finalizers"].type
    assert (finalizers.atomic, finalizers.keys) == (False, ())


def test_a_zero_has_what_go_always_writes():
    pod = {"metadata": {}, "spec": {"containers": None}, "status": {}}
    assert zero_value(facts.type_of("v1", "Pod")) == pod


def test_an_unknown_kind_has_no_type():
    with pytest.raises(KeyError):
        facts.type_of("apps/v1", "Pod")
