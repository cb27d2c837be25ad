"""The flags of `pinnace serve`, one group to a module. Nothing heavy is imported here."""
