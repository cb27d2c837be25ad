"""Changes one field at a time in valid objects, and lists where the two servers disagree."""
