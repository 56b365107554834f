"""The server, its pages and what their buttons do."""
