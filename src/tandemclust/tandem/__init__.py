"""One recipe: reduce the table, then cluster its coordinates."""
