"""From points to groups of at least k. This package knows no files and no columns."""
