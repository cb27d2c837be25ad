"""Custom resources: a strategy built from a definition."""
