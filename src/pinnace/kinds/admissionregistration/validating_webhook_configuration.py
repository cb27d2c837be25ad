"""ValidatingWebhookConfiguration."""

from pinnace.kinds.admissionregistration.webhooks import WebhookConfigurationStrategy

ValidatingWebhookConfigurationStrategy = WebhookConfigurationStrategy
