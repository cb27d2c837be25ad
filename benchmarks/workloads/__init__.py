"""The workloads, by what they exercise."""
