"""Quantized search for a neighbour graph, which scores each pair of rows once instead of twice.

1. Each row guesses its *reach*, which is likely to hold its k nearest, from a sample of the rows (`reaches`).
2. The rows are sorted from the longest reach to the shortest, and each is filtered against only those after it. A pair
   within either row's reach is within the earlier one's, so none is missed. It is listed for both (`pairs`).
3. Each row re-ranks its list (`engine`). If its k-th distance turns out to be within its reach, the list was complete.
   The few other rows are handed back, and searched as any query is.

Reaches are in terms of *gaps*: a gap is a score less the query's offset. By the bound in `quantized/quantizers.py`, a
pair within rdist K has a gap of at most (gain·√K + slack)². Here the slack is taken for the two worst-rounded rows, so
that it holds whichever of the pair was the query.
"""
