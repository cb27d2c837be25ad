"""MutatingWebhookConfiguration."""

from pinnace.kinds.admissionregistration.webhooks import WebhookConfigurationStrategy


class MutatingWebhookConfigurationStrategy(WebhookConfigurationStrategy):
    hook_defaults = WebhookConfigurationStrategy.hook_defaults | {"reinvocationPolicy": "Never"}
