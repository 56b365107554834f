"""A first look at a file of any shape, and a draft of its settings file."""

from incrowd.drafting.inspection import Inspection, inspect

__all__ = ["Inspection", "inspect"]
