"""scikit-learn classes that join search, voting and tables."""
