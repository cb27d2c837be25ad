"""Has a server call admission and conversion webhooks, on loopback, whose answers are damaged."""

from random import Random

import orjson

from tests.cases import _objects as o
from tests.cases._machinery import config_map
from tests.codec.fixtures import damaged
from tests.fuzz import inputs
from tests.fuzz.mutation import mutated
from tests.fuzz.trials import Tally, logged_faults
from tests.support.api import Api

_STATUS = {"code": 409, "reason": "a", "message": "b", "details": {"causes": [{"field": "c"}]}}


def _spoilt(kind, response, random):
    api_version = f"{'admission' if kind == 'Admission' else 'apiextensions'}.k8s.io/v1"
    review = {"apiVersion": api_version, "kind": f"{kind}Review", "response": response}
    if random.random() < 0.1:
        return 200, damaged(orjson.dumps(review), random)
    return random.choice([200] * 20 + [400, 500]), orjson.dumps(mutated(review, random))


def try_answers(server, seed, count):
    api, random, tally = Api(server, f"answers-{seed}"), Random(seed), Tally()

    def admit(request):
        patch = inputs.json_patch(request["object"], random)
        response = {"uid": request["uid"], "warnings": ["a"], "auditAnnotations": {"a": "b"}}
        response |= o.patched() | {"patch": o.b64(orjson.dumps(patch))}
        if random.random() < 0.3:
            response |= {"allowed": False, "status": _STATUS}
        return _spoilt("Admission", response, random)

    def convert(request):
        return _spoilt("Conversion", {"uid": request["uid"], **o.convert_boxes(request)}, random)

    def create(path, body):
        code = api.post(path, body, record=False).code
        tally.tried += 1
        tally.accepted += code == 201

    with o.webhooks(api, "mutating", o.hook("spoilt", admit)):
        for number in range(count // 2):
            create(o.CONFIGMAPS, config_map(f"made-{number}", {"a": "b"}, labels={"a": "b"}))
    with (
        o.Backend(api, o.reviewer(convert)) as backend,
        o.converted_kind(api, backend.client_config()) as (v1, v2),
    ):
        for number in range(count // 2):
            create(v2, o.labelled(o.box(api, "v2", f"made-{number}", volume=2), a="b"))
        for path in (o.CONFIGMAPS, v1):
            for media in inputs.ACCEPTS[:4]:
                if (answer := api.get(path, headers={"Accept": media}, record=False)).code != 200:
                    tally.faults[f"{path} cannot be listed as {media}"] = repr(answer.raw)
    tally.faults |= logged_faults(server)
    return tally
