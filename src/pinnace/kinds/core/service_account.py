"""ServiceAccount."""

from collections.abc import Iterator

from pinnace.kinds.authentication.token_request import TokenRequest
from pinnace.kinds.core.accounts import ENFORCE_MOUNTABLE_SECRETS
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.parts import Action, Part
from pinnace.registry.strategy import Strategy


class ServiceAccountStrategy(Strategy):
    returns_deleted = True
    columns = (NAME, Column("Secrets", lambda account: len(account.get("secrets", ()))), AGE)

    def parts(self) -> dict[str, Part]:
        request = TokenRequest()
        return super().parts() | {"token": Action(request, request.grant, keeps_uid=True)}

    def prepare(self, account: Object, old: Object | None) -> None:
        if "secrets" in account:
            account["secrets"] = [{"name": each.get("name", "")} for each in account["secrets"]]

    def warnings(self, account: Object, old: Object | None) -> Iterator[str]:
        path = "metadata", "annotations", ENFORCE_MOUNTABLE_SECRETS
        if dig(account, *path) is not None and dig(old, *path) is None:
            yield (
                f"metadata.annotations[{ENFORCE_MOUNTABLE_SECRETS}]: deprecated in v1.32+; prefer "
                "separate namespaces to isolate access to mounted secrets"
            )
