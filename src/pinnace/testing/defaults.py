"""Points every client's default configuration at a test server, for a while."""

import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from pinnace.testing.fence import GATES, Fence
from pinnace.testing.process import Login, Process

_OFFICIAL = ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
# Each of these would win over KUBECONFIG.
_RIVALS = (
    "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER", "HELM_KUBEAPISERVER",
    "HELM_KUBECAFILE", "HELM_KUBECONTEXT", "HELM_KUBETOKEN",
)  # fmt: skip
_LOCATION = "KUBE_CONFIG_DEFAULT_LOCATION"


class Defaults(ExitStack):
    """Imports no client: each is redirected if it is loaded, or as it is loaded."""

    def __init__(self, process: Process, login: Login) -> None:
        super().__init__()
        self._process = process
        self._login = login
        self._kubeconfig = str(login.kubeconfig)
        self._users_own = os.environ.get("KUBECONFIG", os.path.expanduser("~/.kube/config"))
        self._redirects: dict[str, Callable[[Any], None]] = {
            "kr8s._api": self._kr8s,
            "lightkube.config.kubeconfig": self._lightkube,
            "lightkube.core.generic_client": self._lightkube_without_environment,
            "kopf._core.intents.piggybacking": self._kopf,
        }
        self._fence = Fence(self._users_own, process.url)
        if self._fence.addresses:
            self._redirects |= {name: partial(self._guard, name) for name in GATES}
        for package in _OFFICIAL:
            self._redirects |= {
                f"{package}.config": self._official_location,
                f"{package}.config.kube_config": self._official_location,
                f"{package}.client.configuration": self._official_configuration,
                f"{package}.client.api_client": self._official_client,
            }

    def begin(self) -> None:
        self._set_environment()
        for name, redirect in self._redirects.items():
            if name in sys.modules:
                redirect(sys.modules[name])
        sys.meta_path.insert(0, self)
        self.callback(sys.meta_path.remove, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import system's hook."""
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if name in self._redirects else ()
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_redirect(module: ModuleType) -> None:
                run(module)
                if module.__name__ == name:
                    if hasattr(module, _LOCATION):  # it has just read our KUBECONFIG
                        setattr(module, _LOCATION, self._users_own)
                    self._redirects[name](module)

            self._replace(spec.loader, "exec_module", run_and_redirect)
        return spec

    def _set_environment(self) -> None:
        # kubectl would otherwise remember the definitions of an earlier test.
        cache = self.enter_context(tempfile.TemporaryDirectory(dir=self._process.folder))
        unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        wanted: dict[str, str | None] = dict.fromkeys(_RIVALS)
        wanted |= {"KUBECONFIG": self._kubeconfig, "KUBECACHEDIR": cache}
        if unproxied != "*":
            both = ("no_proxy", "NO_PROXY")
            wanted |= dict.fromkeys(both, ",".join(filter(None, (unproxied, "127.0.0.1"))))
        for name, value in wanted.items():
            self.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)

    def _replace(self, owner: object, name: str, value: object) -> None:
        own = vars(owner)
        undo = partial(setattr, owner, name, own[name]) if name in own else None
        self.callback(undo or partial(delattr, owner, name))
        setattr(owner, name, value)

    def _guard(self, name: str, module: Any) -> None:
        for class_name, method, url_of in GATES[name]:
            sender = getattr(module, class_name)
            self._replace(sender, method, self._fence.around(getattr(sender, method), url_of))

    def _official_location(self, module: Any) -> None:
        self._replace(module, _LOCATION, self._kubeconfig)

    def _official_configuration(self, module: Any) -> None:
        config = module.Configuration(host=self._process.url)
        config.ssl_ca_cert, config.cert_file, config.key_file = map(str, self._login[1:])
        self._replace(module.Configuration, "_default", config)

    def _official_client(self, module: Any) -> None:
        self._replace(module.ApiClient, "_default", None)

    def _kr8s(self, module: Any) -> None:
        self._replace(module.Api, "_instances", {})  # it hands out any client that it has made

    def _lightkube(self, module: Any) -> None:
        """In a Pod it would take the service account, whatever KUBECONFIG says."""

        def refuse(*arguments: object, **named: object) -> None:
            raise module.exceptions.ConfigError("a test on pinnace has no service account")

        self._replace(module.KubeConfig, "from_service_account", refuse)

    def _lightkube_without_environment(self, module: Any) -> None:
        self._replace(module, "DEFAULT_KUBECONFIG", self._kubeconfig)

    def _kopf(self, module: Any) -> None:
        """As lightkube, when no other client is installed."""
        self._replace(module, "has_service_account", lambda: False)


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
