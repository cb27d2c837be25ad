"""OpenID discovery, by which others verify the service account tokens of this server."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

from pinnace.auth.token_issuer import Issuer
from pinnace.codec import json
from pinnace.endpoints.discovery import Discovery
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.endpoints.negotiation import negotiate
from pinnace.meta import errors, log
from pinnace.meta.objects import Object
from pinnace.transport.http import Response

_KEYS_PATH = "/openid/v1/jwks"


@dataclass(frozen=True)
class IssuerDiscovery:
    issuer: Issuer
    keys_url: str  # if empty, this server's own
    discovery: Discovery

    def paths(self) -> dict[str, Handler]:
        url = urlsplit(self.issuer.url)
        if url.scheme != "https" or url.query or url.fragment:
            log.warning("Issuer discovery is off: the issuer is not a plain https URL")
            return {}
        return {
            "/.well-known/openid-configuration/": partial(
                _serve, "application/json", self._configuration
            ),
            f"{_KEYS_PATH}/": partial(_serve, "application/jwk-set+json", self._keys),
        }

    def _configuration(self) -> Object:
        algorithms = {key.algorithm for key in self.issuer.keyring.verifiers}
        return {
            "issuer": self.issuer.url,
            "jwks_uri": self.keys_url or f"https://{self.discovery.address}{_KEYS_PATH}",
            "response_types_supported": ["id_token"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": sorted(algorithms),
        }

    def _keys(self) -> Object:
        return {"keys": [key.jwk() for key in self.issuer.keyring.verifiers]}


async def _serve(media: str, document: Callable[[], Object], exchange: Exchange) -> Answer:
    if exchange.request.method != "GET":
        raise errors.method_not_allowed()
    if not negotiate(exchange.request.headers.get("accept", ""), (media,)):
        message = f"406: Not Acceptable\n\nAvailable representations: {media}"
        raise errors.ApiError(406, "NotAcceptable", message, {})
    headers = [("Content-Type", media), ("Cache-Control", "public, max-age=3600")]
    return Response(200, headers, json.dump(document()))
