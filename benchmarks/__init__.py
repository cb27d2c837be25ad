"""pinnace and the reference, measured in turn by one client: `python -m benchmarks --help`."""
