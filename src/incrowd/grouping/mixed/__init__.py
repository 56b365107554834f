"""Groups of records that hold categories as well as numbers, or that must be diverse in sensitive values.

Categories become the corners of a simplex, whose edge is the loss of changing one, and a gap lies far from any value. A
group cannot be given the mean of its categories, so these points only approximate the loss. Exchanges, which are
annealed swaps and shifts, then lower the true one.

If a group has too few people, or fails the rule for a sensitive column:

1. Exchanges pay a fine for each group's shortfall, which rises from round to round.
2. A group that still fails joins its nearest neighbour, until all pass.
3. Groups of 2k or more are halved wherever both halves pass.
4. Exchanges that keep every group passing lower the loss.
"""
