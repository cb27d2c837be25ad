"""The Kubernetes API server, in Python."""
