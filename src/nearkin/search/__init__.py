"""Exact nearest-neighbour search. Start reading at `index`, then `planner` and `engine`.

`queries` asks an `Index` for the k nearest rows or for those within a radius. The index merges identical rows and cuts
the queries into batches. For each batch, its `Planner` picks the cheapest `Engine`. All engines give the same bits.

Words used throughout:

row
    A training sample. Samples to be searched for are *queries*.
rdist
    A reduced distance: cheaper than the distance and in the same order, such as the square of the Euclidean one.
bounding metric
    What trees and quantizers measure by. Between *embedded* rows, its rdist never exceeds that of the real metric.
    The *embedding error* is the most that rounding can have moved an embedded row.
bound
    The distance beyond which a query wants no more rows: its radius, or its k-th distance so far.
limit
    A bound converted to an rdist or a score, with a margin for rounding.
slot
    A query's place in working space that serves several queries at once.
"""
