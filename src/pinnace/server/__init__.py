"""Options in, running server out: the only place that wires the rest together."""
