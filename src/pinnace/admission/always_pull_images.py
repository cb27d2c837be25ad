"""AlwaysPullImages: no pod runs an image from a node's cache without the right to pull it."""

from pinnace.admission.pods import PodPlugin
from pinnace.kinds.core.pods.rules import all_containers, container_fields
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages
from pinnace.registry.attempt import Attempt


class AlwaysPullImages(PodPlugin):
    async def mutate(self, attempt: Attempt) -> None:
        if _has_new_image(attempt):
            for container in all_containers(attempt.obj["spec"]):
                container["imagePullPolicy"] = "Always"

    async def validate(self, attempt: Attempt) -> None:
        policies = [c["imagePullPolicy"] for c in container_fields(Field(attempt.obj)["spec"])]
        wrong = [str(p.unsupported(["Always"])) for p in policies if p.value != "Always"]
        if wrong and _has_new_image(attempt):
            raise attempt.forbidden(join_messages(wrong))


def _has_new_image(attempt: Attempt) -> bool:
    def images(pod: Object) -> set[str | None]:
        return {container.get("image") for container in all_containers(pod["spec"])}

    return attempt.old is None or not images(attempt.obj) <= images(attempt.old)
