"""Microaggregation by MDAV (Domingo-Ferrer and Torra)."""

from incrowd.grouping.algorithm import Algorithm
from incrowd.grouping.mdav import mdav
from incrowd.tables.methods._microaggregation.method import microaggregation

METHOD = microaggregation(Algorithm(mdav, scans=0.05))
