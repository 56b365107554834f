"""A package, so that its cluster is stopped when its last test ends."""
