"""Programs for those who work on pinnace."""
