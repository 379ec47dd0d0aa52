"""From files and data frames to typed columns.

A table is read in two stages. `io` and `raw.from_memory` give a `RawBatch`: rows of cells, as they were found.
`infer` (in training) or `parse` (in scoring, where the types are known) turns that into a `Table` of NumPy columns.
"""
