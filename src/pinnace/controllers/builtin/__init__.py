"""What `--controllers` turns on: the part of the controller manager that tidies the API itself."""
