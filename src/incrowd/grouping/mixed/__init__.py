"""Groups of records that hold categories as well as numbers, or that must be diverse in sensitive values."""
