"""`search`, the default method: annealing over local optima, block by block."""
