"""The admission metrics count the plugins that ran."""

from tests.cases._objects import CONFIGMAPS, CORE, named
from tests.observe.test_metrics import scrape
from tests.support import cluster
from tests.support.api import Api


def runs(api, plugin):
    samples = scrape(api)["apiserver_admission_controller_admission_duration_seconds_count"]
    return sum(count for labels, count in samples if labels["name"] == plugin)


def test_a_plugin_runs_only_while_it_has_something_to_apply():
    with cluster.start("pinnace") as server:
        api = Api(server, "idle")
        api.post(CONFIGMAPS, named("before"))
        assert runs(api, "NamespaceLifecycle")
        assert not runs(api, "ResourceQuota")
        api.post(f"{CORE}/resourcequotas", named("quota"))
        api.post(CONFIGMAPS, named("during"))
        api.delete(f"{CORE}/resourcequotas/quota")
        counted = runs(api, "ResourceQuota")
        assert counted
        api.post(CONFIGMAPS, named("after"))
        assert runs(api, "ResourceQuota") == counted
