"""Brute force in two stages, like scalar quantization with re-ranking in FAISS, but exact.

1. *Filter.* The rows are rounded once to short *codes* (`quantizers`, `codes`) and packed in tiles (`packing`). The
   `microkernel` scores every row against each query. A row is dropped only if its score proves it too far away.
2. *Re-rank.* The rows that remain, the *candidates*, are measured exactly (`rerank`). A candidate that turns out to be
   beyond the query's bound is a *false positive*.

`batches` runs both stages for many queries. `engine` moves to a finer quantizer when false positives are too many.
`inner_product` has the bound for inner products.
"""
