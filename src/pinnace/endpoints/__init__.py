"""HTTP to verbs and back."""
