"""Admission that is configured through the API: webhooks and policies."""
