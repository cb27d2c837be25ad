"""Settings of the optional admission plugins that would enforce less than they seem to."""

import pytest

from pinnace.admission.pod_node_selector import PodNodeSelector
from pinnace.admission.pod_toleration_restriction import PodTolerationRestriction
from tests.server.optional_plugins import TOLERATIONS


@pytest.mark.parametrize(
    ("plugin", "settings", "complaint"),
    [
        (PodNodeSelector, {"clusterDefaultNodeSelector": "a=b"}, "must map names"),
        (PodNodeSelector, {"podNodeSelectorPluginConfig": {"a": "b"}}, "invalid selector"),
        (PodTolerationRestriction, {"whitelist": []}, "expected a Configuration"),
        (PodTolerationRestriction, TOLERATIONS | {"whiteList": []}, "unknown field"),
        (PodTolerationRestriction, TOLERATIONS | {"whitelist": "a"}, "whitelist: "),
        (PodTolerationRestriction, TOLERATIONS | {"default": [{"value": "a"}]}, "must be Exists"),
    ],
)
def test_a_mistake_is_refused(plugin, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        plugin(None).configure(settings)
