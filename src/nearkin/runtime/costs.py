"""Every timing estimate, in seconds on one core of a recent x86 processor.

They choose between engines and size the jobs given to threads. A wrong one costs speed, and never changes an answer.
"""

# Distances
COLUMN = 4e-11  # one column of a Euclidean distance; `Metric.relative_cost` is in this unit
NORMALIZE_ROW = 1e-8
NORMALIZE_VALUE = 3e-10

# Voting
VOTE_NEIGHBOR = 3e-9  # one neighbour in one pass
VOTE_TALLY_ENTRY = 2e-9
