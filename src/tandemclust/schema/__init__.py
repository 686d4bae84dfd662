"""Each column's role and type, decided once for files and frames alike."""
