"""Rows to neighbours."""
