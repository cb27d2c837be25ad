"""Background loops. They write through the registry, as any client would."""
