"""Builds the authorizers that the flags, or an AuthorizationConfiguration, ask for."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from pinnace.auth.authorization import AlwaysAllow, AlwaysDeny, Authorizers
from pinnace.auth.node import NodeAuthorizer
from pinnace.auth.rbac import Rbac
from pinnace.meta import names
from pinnace.registry.protocols import Authorizer
from pinnace.registry.registry import Registry
from pinnace.server.files import Section, load, read_document
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options

_WEBHOOK_MEMBERS = (
    "timeout", "authorizedTTL", "unauthorizedTTL", "cacheAuthorizedRequests",
    "cacheUnauthorizedRequests", "subjectAccessReviewVersion",
    "matchConditionSubjectAccessReviewVersion", "failurePolicy", "connectionInfo",
    "matchConditions",
)  # fmt: skip


class AuthorizationSetup:
    def __init__(self, options: Options, registry: Registry) -> None:
        self._options = options
        self._client = registry.outgoing
        # Those that follow the store are made once, however often the file is read.
        self._local: dict[str, Callable[[], Authorizer]] = {
            "AlwaysAllow": AlwaysAllow,
            "AlwaysDeny": AlwaysDeny,
            "Node": cache(partial(NodeAuthorizer, registry.store)),
            "RBAC": cache(partial(Rbac, registry.store)),
        }
        self.authorizer = Authorizers([])
        if path := options.authorization_config:
            if any(
                name.startswith(("authorization-mode", "authorization-webhook"))
                for name in options.given
            ):
                raise OptionError("--authorization-config replaces the other --authorization flags")
            load("authorization-config", path, self.configure)
        else:
            self.authorizer.members = self._of_flags()

    @property
    def allows_all(self) -> bool:
        return any(isinstance(member, AlwaysAllow) for member in self.authorizer.members)

    def configure(self, data: bytes) -> None:
        """Raises ValueError or OptionError, and then changes nothing."""
        file = read_document(data, "AuthorizationConfiguration", "authorizers")
        members: dict[str, Authorizer] = {}
        for entry in file.sections("authorizers", "type", "name", "webhook"):
            mode, name = entry.choice("type", *self._local, "Webhook"), entry.text("name", True)
            if name in members or names.dns_subdomain(name):
                raise entry.error("name", "must be a lower-case DNS name, used once")
            if ("webhook" in entry) != (mode == "Webhook"):
                raise entry.error("webhook", "must be given for the type Webhook, and only for it")
            webhook = entry.section("webhook", *_WEBHOOK_MEMBERS)
            members[name] = self._webhook(webhook) if mode == "Webhook" else self._local[mode]()
        if not members:
            raise file.error("authorizers", "at least one is required")
        was = self.authorizer.members
        if was and _local_types(was) != _local_types(list(members.values())):
            raise file.error(
                "authorizers", "only webhooks can be added or removed without a restart"
            )
        self.authorizer.members = list(members.values())

    def _of_flags(self) -> list[Authorizer]:
        makers = self._local | {"Webhook": self._webhook_of_flags}
        modes = self._options.authorization_mode
        if not modes or len(set(modes)) < len(modes) or not makers.keys() >= set(modes):
            raise OptionError(f"--authorization-mode takes some of {', '.join(makers)}, each once")
        if ("Webhook" in modes) != bool(self._options.authorization_webhook_config_file):
            raise OptionError(
                "--authorization-mode=Webhook and --authorization-webhook-config-file go together"
            )
        return [makers[mode]() for mode in modes]

    def _webhook_of_flags(self) -> Authorizer:
        from pinnace.auth.authorization_webhook import AuthorizationWebhook
        from pinnace.server.reviewers import build_reviewer

        options = self._options
        path = options.authorization_webhook_config_file
        assert path
        version = options.authorization_webhook_version
        return AuthorizationWebhook(
            build_reviewer("authorization-webhook-config-file", self._client, path, version),
            options.authorization_webhook_cache_authorized_ttl,
            options.authorization_webhook_cache_unauthorized_ttl,
        )

    def _webhook(self, webhook: Section) -> Authorizer:
        from pinnace.auth.authorization_webhook import AuthorizationWebhook
        from pinnace.auth.webhook_conditions import compile_condition
        from pinnace.server.reviewers import build_reviewer

        connection = webhook.section("connectionInfo", "type", "kubeConfigFile")
        connection.choice("type", "KubeConfigFile")
        path, timeout = Path(connection.text("kubeConfigFile", True)), webhook.seconds("timeout")
        if not path.is_absolute():
            raise connection.error("kubeConfigFile", "must be an absolute path")
        if timeout > 30:
            raise webhook.error("timeout", "must be 30s or less")
        conditions = []
        for condition in webhook.sections("matchConditions", "expression"):
            webhook.choice("matchConditionSubjectAccessReviewVersion", "v1")
            source = condition.text("expression", required=True)
            try:
                conditions.append((source, compile_condition(source)))
            except ValueError as error:
                raise condition.error("expression", str(error)) from None
        version = webhook.choice("subjectAccessReviewVersion", "v1", "v1beta1")
        return AuthorizationWebhook(
            build_reviewer("authorization-config", self._client, path, version, timeout),
            webhook.seconds("authorizedTTL", 300) * webhook.switch("cacheAuthorizedRequests", True),
            webhook.seconds("unauthorizedTTL", 30)
            * webhook.switch("cacheUnauthorizedRequests", True),
            webhook.choice("failurePolicy", "NoOpinion", "Deny") == "Deny",
            conditions,
        )


def _local_types(members: Sequence[Authorizer]) -> set[type]:
    return set(map(type, members)) & {AlwaysAllow, AlwaysDeny, NodeAuthorizer, Rbac}
