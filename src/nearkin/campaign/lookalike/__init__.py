"""Ranking prospects from buyers alone: a table model tells the buyers from a sample of the prospects."""
