"""The command line. It only parses and prints, and loads the heavy libraries after parsing."""

from incrowd.cli.app import main

__all__ = ["main"]
