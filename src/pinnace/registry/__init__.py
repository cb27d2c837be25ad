"""The verbs, written once for every kind, and the table of served resources."""
