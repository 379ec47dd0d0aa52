"""Whom to contact: scoring prospects, cutting a ranked list, and the lift and profit of a ranking."""
