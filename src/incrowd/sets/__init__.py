"""Many sets at once, kept sparse: a customer's items, or the points of a case."""
