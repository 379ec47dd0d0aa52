"""KD-tree and ball-tree search."""
