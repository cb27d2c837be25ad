"""--emulated-version, --runtime-config and --feature-gates."""

import json
import re

import pytest

from pinnace.codec import envelope, protobuf
from pinnace.schema import facts
from pinnace.server.features import features_turned_on
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import parse_options
from pinnace.server.releases import RELEASES
from pinnace.server.runtime_config import turned_on
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import SHARED_DATA, needs_reference, needs_shared_data

pytestmark = pytest.mark.xdist_group("releases")
FLOW_CONTROL = "flowcontrol.apiserver.k8s.io"
BETA2, BETA3 = (f"/apis/{FLOW_CONTROL}/v1beta{n}/prioritylevelconfigurations" for n in (2, 3))


@pytest.fixture(scope="module")
def old():
    with cluster.start("pinnace", ["--emulated-version=1.28"]) as server:
        yield Api(server, "old")
        assert "Traceback" not in server.log(), server.log()[-5000:]


def served(api):
    groups = api.get("/apis").json["groups"]
    versions = [each["groupVersion"] for group in groups for each in group["versions"]]
    paths = [f"/api/{v}" for v in api.get("/api").json["versions"]] + [
        f"/apis/{v}" for v in versions
    ]
    return {path: [r["name"] for r in api.get(path).json["resources"]] for path in paths}


def level(name, **limited):
    limited["limitResponse"] = {"type": "Reject"}
    return {"metadata": {"name": name}, "spec": {"type": "Limited", "limited": limited}}


def test_it_reports_its_release(old):
    version = old.get("/version").json
    assert (version["minor"], version["gitVersion"].partition("+")[0]) == ("28", "v1.28.13")


@needs_shared_data
def test_it_has_the_versions_and_plugins_of_a_real_log(old):
    real, ours = (SHARED_DATA / "logs/apiserver-1.log").read_text(), old.server.log()
    added = "Adding GroupVersion (.*) to ResourceManager"
    at_start = re.findall(added, real.partition("Serving securely")[0])
    assert sorted(re.findall(added, ours)) == sorted(at_start)
    assert len(served(old)) == len(at_start) == 22
    assert re.findall("Loaded .* admission.*", ours) == re.findall("Loaded .* admission.*", real)


def test_later_resources_are_not_there(old):
    resources = served(old)
    assert "pods/resize" not in resources["/api/v1"]
    assert "ipaddresses" not in resources["/apis/networking.k8s.io/v1"]
    assert len(resources["/apis/admissionregistration.k8s.io/v1"]) == 2
    for path in (f"{FLOW_CONTROL}/v1/flowschemas", "networking.k8s.io/v1/servicecidrs"):
        assert old.get(f"/apis/{path}").code == 404
    group = old.get(f"/apis/{FLOW_CONTROL}").json
    assert group["preferredVersion"]["version"] == "v1beta3"
    assert not old.get("/api/v1/endpoints").headers["Warning"]


def test_services_still_get_addresses(old):
    service = {"metadata": {"name": "s"}, "spec": {"ports": [{"port": 80}]}}
    made = old.post("/api/v1/namespaces/{ns}/services", service).json
    assert made["spec"]["clusterIP"].startswith("127.96.")


def test_both_betas_are_views_of_one_object(old):
    made = old.post(BETA2, level("view", assuredConcurrencyShares=7))
    assert "v1beta2 PriorityLevelConfiguration is deprecated" in made.headers["Warning"]
    seen = old.get(f"{BETA3}/view").json
    assert seen["metadata"]["uid"] == made.json["metadata"]["uid"]
    assert seen["spec"]["limited"]["nominalConcurrencyShares"] == 7

    since = seen["metadata"]["resourceVersion"]
    old.patch(f"{BETA3}/view", "merge", {"spec": {"limited": {"nominalConcurrencyShares": 9}}})
    (event,) = old.watch(f"{BETA2}?watch=1&resourceVersion={since}", 1)
    assert event["object"]["spec"]["limited"]["assuredConcurrencyShares"] == 9
    assert event["object"]["metadata"]["generation"] == 2

    wire = old.get(f"{BETA2}/view", headers={"Accept": "application/vnd.kubernetes.protobuf"})
    api_version, kind, raw = envelope.unwrap(wire.raw)
    assert protobuf.decode(facts.type_of(api_version, kind), raw)["spec"] == event["object"]["spec"]
    table = old.get(
        f"{BETA2}/view", headers={"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
    )
    assert table.json["rows"][0]["cells"][:3] == ["view", "Limited", 9]


def test_a_beta_defaults_and_validates_in_its_own_terms(old):
    made = old.post(BETA2, level("zero", assuredConcurrencyShares=0)).json
    assert made["spec"]["limited"]["assuredConcurrencyShares"] == 30
    refused = old.post(BETA2, level("negative", assuredConcurrencyShares=-1)).json
    assert refused["details"]["causes"][0]["field"] == "spec.limited.assuredConcurrencyShares"


def test_an_apply_conflicts_across_versions(old):
    def apply(path, version, manager, **limited):
        head = {"apiVersion": f"{FLOW_CONTROL}/{version}", "kind": "PriorityLevelConfiguration"}
        body = json.dumps(head | level("owned", **limited)).encode()
        return old.patch(f"{path}/owned?fieldManager={manager}", "apply", body).code

    assert apply(BETA2, "v1beta2", "one", assuredConcurrencyShares=5) == 201
    assert apply(BETA3, "v1beta3", "two", nominalConcurrencyShares=6) == 409
    assert apply(BETA3, "v1beta3", "two", nominalConcurrencyShares=5) == 200


@needs_reference
def test_kubectl_explains_and_lists_a_beta(old):
    assert "matchingPrecedence" in old.server.run("kubectl", "explain", "flowschema.spec").stdout
    assert "catch-all" in old.server.run("kubectl", "get", "flowschemas").stdout


def test_the_narrowest_runtime_setting_decides():
    offered = ["/v1/pods", "apps/v1/deployments", "apps/v1/daemonsets", "batch/v1/jobs"]
    settings = {"api/all": "false", "api/v1": "", "apps/v1": "true", "apps/v1/daemonsets": "false"}
    assert turned_on(settings, offered) == {"/v1/pods", "apps/v1/deployments"}
    for value in ("false", "true"):
        assert turned_on({"batch/v1beta1": value}, offered) == set(offered)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"api/all": "false"}, "nothing to serve"),
        ({"resource.k8s.io/v1beta1": "true"}, "cannot be turned on"),
        ({"aps/v1": "false"}, "not a built-in"),
        ({"apps/v1": "no"}, "true or false"),
    ],
)
def test_runtime_settings_that_are_refused(settings, complaint):
    with pytest.raises(OptionError, match=complaint):
        turned_on(settings, ["apps/v1/deployments"])


def gates(text, release="1.34"):
    options = parse_options([f"--feature-gates={text}"])
    return features_turned_on(options.feature_gates, RELEASES[release])


def test_gates_that_change_nothing_are_accepted():
    assert not gates("SidecarContainers=true,kube:CBORServingAndStorage=false,AllAlpha=false")
    assert not gates("KubeletInUserNamespace=true,ConsistentListFromCache=false")
    assert not gates("KMSv1=true,OrderedNamespaceDeletion=false,WatchList=true,")
    assert not gates("APIPriorityAndFairness=true,CloudDualStackNodeIPs=true", "1.28")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("CBORServingAndStorage=true", "CBORServingAndStorage=true is not supported"),
        ("UserNamespacesSupport=false", "is not supported"),
        ("AllBeta=false", "is not supported"),
        ("SidecarContainer=true", "did you mean SidecarContainers"),
        ("APIPriorityAndFairness=true", "no gate"),
        ("WatchList", "true or false"),
    ],
)
def test_gates_that_are_refused(text, complaint):
    with pytest.raises(OptionError, match=complaint):
        gates(text)
