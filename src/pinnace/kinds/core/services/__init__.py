"""What a Service is given, and what it may ask for."""
