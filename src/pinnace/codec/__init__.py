"""JSON, YAML and protobuf, as pure functions."""
