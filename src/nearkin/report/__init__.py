"""Presenting results as sentences, terminal text, charts and an HTML page.

An evaluation arrives here as plain data (`schema.EvaluationSummary`), so whatever a report shows is also in its JSON.
"""
