"""Real add-ons' definitions install, and their samples get the verdicts of the real server."""

from random import Random

import pytest

from pinnace.codec import yaml
from tests.cases._machinery import CRDS
from tests.crds.operators import Pair, documents_in, try_operators
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import SHARED_DATA, needs_shared_data

pytestmark = needs_shared_data

ADDONS = sorted(path.parent for path in SHARED_DATA.glob("addons/*/crds"))


def documents(*paths):
    return [
        document for path in paths for document in yaml.parse_all(path.read_bytes()) if document
    ]


@pytest.fixture(scope="module")
def installed():
    """A client of a server with every definition, and the path of each kind's objects."""
    with cluster.start("pinnace") as server:
        api, paths = Api(server, "addons"), {}
        for crd in documents(*sorted(SHARED_DATA.glob("addons/*/crds/*"))):
            answer = api.post(f"{CRDS}?fieldValidation=Strict", crd)
            assert answer.code == 201, answer.json["message"]
            spec = crd["spec"]
            scope = "/namespaces/{ns}" * (spec["scope"] == "Namespaced")
            for version in (v["name"] for v in spec["versions"] if v["served"]):
                path = f"/apis/{spec['group']}/{version}{scope}/{spec['names']['plural']}"
                paths[f"{spec['group']}/{version}", spec["names"]["kind"]] = path
        api.until("served", lambda: all(api.get(path).code == 200 for path in paths.values()))
        yield api, paths


def try_sample(installed, sample):
    api, paths = installed
    sample.get("metadata", {}).pop("namespace", None)
    path = paths[sample["apiVersion"], sample["kind"]]
    return api.post(f"{path}?dryRun=All&fieldValidation=Strict", sample, record=False)


@pytest.mark.parametrize("addon", ADDONS, ids=lambda path: path.name)
def test_valid_samples_are_accepted(installed, addon):
    samples = documents(*sorted(addon.glob("valid/*.y*ml")))
    answers = [try_sample(installed, sample) for sample in samples]
    assert answers
    assert [answer.json["message"] for answer in answers if answer.code != 201] == []


@pytest.mark.parametrize(
    "addon", [a for a in ADDONS if (a / "invalid").is_dir()], ids=lambda p: p.name
)
def test_invalid_samples_are_refused_for_the_same_fields(installed, addon):
    for line in (addon / "invalid" / "expected.tsv").read_text().splitlines():
        name, reason, fields = line.split("\t")
        status = try_sample(installed, *documents(addon / "invalid" / name)).json
        assert status["reason"] == reason, name
        if reason == "Invalid":
            named = {cause["field"] for cause in status["details"]["causes"]} - {"<nil>"}
            assert named == set(fields.split()) - {"<nil>"}, name
        else:
            assert all(f'"{field}"' in status["message"] for field in fields.split()), name


def test_variants_of_an_add_on_get_the_answers_of_the_reference(reference, pinnace):
    pair = Pair(reference, pinnace)
    documents = list(documents_in(SHARED_DATA.glob("addons/cert-manager")))
    assert try_operators(pair, documents, Random(1), 6, r"^certificates\.") == 1
    assert pair.disagreements == []
    assert min(pair.codes[code] for code in (200, 201, 422)) > 0
