"""The folder, the database, and the transactions on it."""
