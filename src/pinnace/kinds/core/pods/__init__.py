"""The rules of a pod's spec and status, one job to a module."""
