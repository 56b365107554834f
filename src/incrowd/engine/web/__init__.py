"""The server: a JSON interface, and pages for stewards and data subjects."""
