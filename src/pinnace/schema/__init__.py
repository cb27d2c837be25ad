"""One type model for built-in and custom kinds, and the table of facts."""
