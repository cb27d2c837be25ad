"""/metrics, beside the reference's."""

from collections import defaultdict

from prometheus_client.parser import text_string_to_metric_families

from pinnace.meta.metrics import gauge
from pinnace.observe.exposition import render
from tests.cases._machinery import CONFIGMAPS, config_map
from tests.cases._objects import hook, temporary, webhooks
from tests.support.api import Api

DASHBOARDS_READ = {
    "apiserver_request_total",
    "apiserver_request_duration_seconds_bucket",
    "apiserver_request_sli_duration_seconds_bucket",
    "apiserver_response_sizes_bucket",
    "apiserver_current_inflight_requests",
    "apiserver_longrunning_requests",
    "apiserver_storage_objects",
    "apiserver_admission_controller_admission_duration_seconds_bucket",
    "apiserver_admission_step_admission_duration_seconds_bucket",
    "apiserver_flowcontrol_dispatched_requests_total",
    "apiserver_flowcontrol_current_executing_requests",
    "apiserver_flowcontrol_current_inqueue_requests",
    "apiserver_flowcontrol_nominal_limit_seats",
    "apiserver_flowcontrol_request_wait_duration_seconds_bucket",
    "apiserver_client_certificate_expiration_seconds_bucket",
    "aggregator_unavailable_apiservice",
    "process_max_fds",
    "process_open_fds",
    "process_start_time_seconds",
    "process_virtual_memory_bytes",
    "process_cpu_seconds_total",
    "process_resident_memory_bytes",
}


def scrape(api):
    """Each sample's labels and value, by its name."""
    samples = defaultdict(list)
    for family in text_string_to_metric_families(api.get("/metrics", record=False).raw.decode()):
        for sample in family.samples:
            samples[sample.name].append((sample.labels, sample.value))
    return samples


def after_some_work(server):
    api = Api(server, "metrics")
    api.post(CONFIGMAPS, config_map("one"))
    api.patch(f"{CONFIGMAPS}/one?fieldManager=a&dryRun=All", "apply", config_map("one"))
    api.watch(f"{CONFIGMAPS}?watch=1", 1)
    api.get(CONFIGMAPS)
    api.delete(CONFIGMAPS)
    api.get(CONFIGMAPS, user="bob")
    api.get("/api", user="bob")
    return scrape(api)


def shape(samples):
    """Its labels' names, and its buckets."""
    return {frozenset(labels) for labels, _ in samples}, {labels.get("le") for labels, _ in samples}


def test_names_labels_and_buckets_match_the_reference(reference, pinnace):
    expected, actual = after_some_work(reference), after_some_work(pinnace)
    for name in DASHBOARDS_READ:
        assert actual[name], name
        assert shape(actual[name]) == shape(expected[name]), name
    for name in actual.keys() & expected.keys() - {"kubernetes_build_info"}:
        assert shape(actual[name])[0] == shape(expected[name])[0], name
    for verb in ("POST", "APPLY", "LIST", "DELETE"):
        ours, theirs = (
            [
                labels
                for labels, _ in each["apiserver_request_total"]
                if (labels["resource"], labels["verb"]) == ("configmaps", verb)
            ]
            for each in (actual, expected)
        )
        assert any(labels in theirs for labels in ours), verb


def test_what_a_client_makes_up_is_no_label(api):
    for path in ("/invented", "/apis/invented/v1/things", "/api/v1/nodes/a/invented"):
        api.get(path)
    api.request("PROPFIND", "/api/v1/nodes")
    text = api.get("/metrics", record=False).raw.decode().lower()
    assert "invented" not in text
    assert "propfind" not in text


def test_an_aggregated_api_that_is_down_shows(api):
    name = f"v1.{api.ns}.example"
    spec = {
        "group": f"{api.ns}.example", "version": "v1", "groupPriorityMinimum": 1,
        "versionPriority": 1, "service": {"namespace": api.ns, "name": "absent"},
    }  # fmt: skip
    path = "/apis/apiregistration.k8s.io/v1/apiservices"
    with temporary(api, path, {"metadata": {"name": name}, "spec": spec}):
        down = "aggregator_unavailable_apiservice"
        api.until("it is down", lambda: ({"name": name}, 1) in scrape(api)[down])
        samples = scrape(api)
    assert ({"name": "v1.apps"}, 0) in samples[down]
    assert all(labels.keys() == {"name", "reason"} for labels, _ in samples[f"{down}_total"])


def test_our_own_loops_show_as_work_queues(api):
    def of_namespaces(name):
        return next(n for labels, n in scrape(api)[name] if labels["name"] == "system_namespaces")

    before = of_namespaces("workqueue_adds_total")
    api.patch("/api/v1/namespaces/{ns}", "merge", {"metadata": {"labels": {"a": "b"}}})
    api.until("it has run", lambda: of_namespaces("workqueue_depth") == 0)
    waits = of_namespaces("workqueue_queue_duration_seconds_count")
    assert of_namespaces("workqueue_adds_total") == waits > before


def test_calls_to_a_webhook_are_counted(api):
    def answered():
        samples = scrape(api)["rest_client_requests_total"]
        return sum(n for at, n in samples if (at["code"], at["method"]) == ("200", "POST"))

    with webhooks(api, "validating", hook("counted")):
        before = answered()
        api.post(CONFIGMAPS, config_map("one"))
        assert answered() == before + 1


def test_label_values_are_escaped():
    awkward = 'a"b\\c\nd'
    gauge("test_awkward", "A test.", "name")[(awkward,)].value = 1
    (family,) = text_string_to_metric_families(render("test_awkward").decode())
    assert family.samples[0].labels == {"name": awkward}


def test_counts_follow_the_store(api):
    def stored():
        return {labels["resource"]: n for labels, n in scrape(api)["apiserver_storage_objects"]}

    before = stored()["configmaps"]
    api.post(CONFIGMAPS, config_map("one"))
    assert stored()["configmaps"] == before + 1
