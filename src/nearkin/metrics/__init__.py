"""The distances, each defined once for every engine.

base           `Metric`, the class that a distance subclasses: start here
registry       from a name such as "cosine", and its parameters, to a `Metric`
points         rows as a distance reads them
normalization  scaling rows to length 1 or to sum 1
blocks         measuring a query against 16 rows at once
vector_math    logarithms and powers of vectors

Each other module holds one family of distances.
"""
