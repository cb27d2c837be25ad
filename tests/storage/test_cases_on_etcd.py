"""The cases that lean most on storage get the reference's answers on etcd too."""

import pytest

from tests.support import cluster
from tests.support.compare import all_cases, assert_same_answers
from tests.support.places import needs_reference

pytestmark = needs_reference
CASES = {name: case for name, case in all_cases().items() if name.startswith(("lists.", "watch."))}


@pytest.fixture(scope="module")
def pinnace_on_etcd():
    with cluster.start("pinnace-etcd") as server:
        yield server
        assert "Traceback" not in server.log(), server.log()[-5000:]


@pytest.mark.parametrize("name", CASES)
def test_case(reference, pinnace_on_etcd, name):
    assert_same_answers(reference, pinnace_on_etcd, f"{name} on etcd", CASES[name])
