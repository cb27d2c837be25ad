"""Valid objects to vary. Every module here has a list, `SEEDS`."""
