"""The workbench in the browser. It asks and shows, and leaves all measuring and protecting to the public API."""
