"""The names of `sklearn.neighbors` that make no search for neighbours. They are scikit-learn's own objects."""

from sklearn.neighbors import KernelDensity, NearestCentroid, NeighborhoodComponentsAnalysis, sort_graph_by_row_values

__all__ = ["KernelDensity", "NearestCentroid", "NeighborhoodComponentsAnalysis", "sort_graph_by_row_values"]
