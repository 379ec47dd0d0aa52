"""The facts of an evaluation, as text, charts and HTML."""
