"""`search`, the default method: annealing over local optima, block by block.

1. Surplus copies of frequent rows are grouped among themselves, and the centroid method makes the other first groups.
   In a large table they grow across several overlapping cuts of space.
2. Each round cuts new blocks along random directions. In every second round the costliest groups get a block of their
   own, because outliers lie on all sides.
3. In a block, a kick and a descent lead to a new local optimum, which is kept or undone by the rule of annealing.
   Temperature and attention follow the local cost.
4. A very large table first gets a few rounds on its costliest groups, and the rest only if those still gain.
5. On a small table, the best effort runs several searches and takes each region from the one that did best there. On a
   smaller one it also solves a set-partitioning program over all the groups that they met.
"""
