"""Quantized search that skips whole clusters of rows, like an inverted file (IVF) in FAISS, but exact.

The rows are split by a rough k-means (`partition`). A query scores the centres, and from that has a lower bound on its
distance to each cluster (`bounds`). It searches the nearest clusters first, and then only those whose bound is within
its k-th distance (`batches`). The filter and the re-ranking are those of `search/quantized/`.

`estimate` tells the planner, before anything is built, what share of the rows that would leave.
"""
