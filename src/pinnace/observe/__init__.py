"""Metrics and audit."""
