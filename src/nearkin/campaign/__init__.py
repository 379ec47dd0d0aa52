"""Lift, profit and contact lists."""
