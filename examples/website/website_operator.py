"""Gives each Website a ConfigMap with its page, and a Deployment that serves it."""

import kopf
from lightkube import Client, codecs


@kopf.on.login()
def log_in(**context):
    return kopf.login_with_kubeconfig(**context) or kopf.login_with_service_account(**context)


@kopf.on.startup()
def configure(settings, **_):
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage()


@kopf.on.create("websites", backoff=0.1)
@kopf.on.update("websites", backoff=0.1)
def publish(name, namespace, spec, meta, patch, **_):
    client = Client(namespace=namespace, field_manager="website-operator")
    for child in (config_map(name, spec), deployment(name, spec)):
        kopf.adopt(child)
        client.apply(codecs.from_dict(child), force=True)
    patch.status["observedGeneration"] = meta["generation"]
    patch.status["conditions"] = [{"type": "Published", "status": "True"}]


def config_map(name, spec):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"index.html": spec["page"]},
    }


def deployment(name, spec):
    mount = {"name": "page", "mountPath": "/usr/share/nginx/html"}
    pod = {
        "containers": [{"name": "web", "image": "nginx", "volumeMounts": [mount]}],
        "volumes": [{"name": "page", "configMap": {"name": name}}],
    }
    labels = {"website": name}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {
            "replicas": spec["replicas"],
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }
