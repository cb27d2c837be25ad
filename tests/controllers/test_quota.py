"""A recount keeps the charge of a write that is still under way."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.testing.things import WIDGETS, Client, make, until, widget, widgets

COUNT = "count/widgets.example.com"


@pytest.mark.parametrize("lands", [True, False])
def test_a_slow_write_keeps_its_charge_until_it_ends(kube, lands):
    client, charged, release = Client(kube), threading.Event(), threading.Event()

    def convert(obj, api_version):
        if api_version == "example.com/v1":  # on the way from admission to the store
            charged.set()
            release.wait(60)
            assert lands

    def used():
        return kube.get("resourcequotas", "quota")["status"].get("used")

    kube.apply(widgets("v1", "v2"), make("v1", "Secret", "witness"))
    kube.webhooks.conversion("widgets", convert)
    kube.apply(make("v1", "ResourceQuota", "quota", spec={"hard": {COUNT: "1", "secrets": "1"}}))
    until(lambda: used() == {COUNT: "0", "secrets": "1"})
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client, "POST", WIDGETS.replace("/v1/", "/v2/"), widget("slow", "v2"))
        try:
            assert charged.wait(60)
            client("DELETE", "/api/v1/namespaces/default/secrets/witness")
            until(lambda: used()["secrets"] == "0")  # so a recount has lowered what it could
            assert used()[COUNT] == "1"
            assert client("POST", WIDGETS, widget("second")).code == 403
        finally:
            release.set()
    assert slow.result().code == (201 if lands else 500)
    client("DELETE", f"{WIDGETS}/slow")
    until(lambda: used()[COUNT] == "0", 30)
