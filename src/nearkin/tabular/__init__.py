"""The table model: k-NN on a raw table, with a learned distance."""
