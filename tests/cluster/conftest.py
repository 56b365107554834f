"""The tests of all shapes that need a cluster are in this folder, and share one."""

from clusters import client, cluster, fewer_parts, scratch

__all__ = ["client", "cluster", "fewer_parts", "scratch"]
