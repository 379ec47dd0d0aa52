"""Every timing estimate, in seconds on one core of a recent x86 processor.

They choose between engines and size the jobs given to threads. A wrong one costs speed, and never changes an answer.
"""

# Jobs for threads
MIN_JOB = 400e-6  # handing over less than this costs more than it saves
MAX_JOB = 0.05  # so that an estimate can be ten times too low, and Ctrl-C still works

CACHED_VALUES = 1 << 17  # a job that reads this many values twice finds them in the cache the second time

# Distances
COLUMN = 4e-11  # one column of a Euclidean distance; `Metric.relative_cost` is in this unit
NORMALIZE_ROW = 1e-8
NORMALIZE_VALUE = 3e-10

# Choosing an engine
SMALL_JOB = 1.2e-4  # a job that brute force does in less is not worth building, or compiling, anything for
TINY_JOB = 4e-4  # one that brute force does in less is not worth waiting for another engine to be compiled
BACKGROUND_COMPILE = 0.1  # searching for this long in all is worth compiling a better engine in the background

# Before and after a search
CHECK_VALUE = 6e-10  # copying one input value and checking its range
EXPAND_NEIGHBOR = 2e-8  # listing one neighbour from a group of identical rows
COPY_NEIGHBOR = 5e-9  # copying one neighbour into the result of a radius search

# Brute force
BRUTE_QUERY = 1e-7  # fixed, for each query
BRUTE_PAIR_IN_BLOCK = 1e-10  # one pair beside its columns, where a block of rows is measured at once
BRUTE_PAIR_ALONE = 2e-9  # the same, for a distance that measures one pair at a time
BRUTE_TRANSPOSE_ROW = 5e-10  # copying one row into a block, beside its values
BRUTE_TRANSPOSE_VALUE = 1e-10
BRUTE_PUSH = 2e-8  # one row entering the top-k buffer
BRUTE_TABLE_ENTRY = 2e-9  # finishing and storing one entry of a table of distances

# Quantized search
QUANTIZED_CALL = 1.2e-5  # fixed, for each call
QUANTIZED_QUERY = 8e-7  # fixed, for each query, when engines are compared
QUANTIZED_QUERY_IN_BATCH = 1e-6  # the same, when batches are sized
QUANTIZED_WORD = 1e-11  # scoring one 32-bit word of one row against one query, in 512-bit registers
QUANTIZED_CANDIDATE = 3e-9  # listing a row that passes the filter
RERANK_FETCH_ROW = 1.5e-8  # fetching a candidate from wherever it lies in memory, beside its values
RERANK_FETCH_VALUE = 2e-10
EXTENT_VALUE = 2e-9  # finding how far one value lies from the centre, for inner products
PACK_CALL = 2e-4  # fitting a quantizer
PACK_ROW = 1e-8  # packing one row, beside its values and words
PACK_VALUE = 2e-10  # rounding one value
PACK_WORD = 2e-10  # moving one word into its tile

# Clustered search
PARTITION_CALL = 2e-3  # fixed, for finding the centres
ASSIGN_CENTER = 1.5e-10  # comparing one centre's score with the others', and updating its margin
CLUSTER_BOUND = 8e-10  # bounding one cluster for one query, and testing that in each round
CLUSTER_TRIAL = 6e-4  # estimating what clusters would save, beside the sample's values
CLUSTER_TRIAL_VALUE = 4e-9
CLUSTERED_CALL = 1.5e-4
CLUSTERED_QUERY = 1e-6  # listing all the rows of a query's first cluster
CLUSTERED_NEIGHBOR = 2e-8  # listing the extra candidates that go with one neighbour, if no cluster is skipped
CLUSTERED_SLOWDOWN = 1.2  # of the filter, in short runs of tiles

# Projected search
FLOAT32_PRODUCT = 1e-11  # one product in a matrix product by BLAS
REFINE_ROW = 1e-8  # listing a candidate and fetching its 8-bit code, beside its values
REFINE_VALUE = 2e-11

# Symmetric search
SYMMETRIC_QUERY = 2e-6  # guessing one row's reach, beside scoring the sample
SYMMETRIC_CANDIDATE = 1e-8  # one entry of one row's list

# Trees
TREE_QUERY = 1.5e-7  # fixed, for each query
TREE_VISIT_ROW = 7e-10  # one row of a visited leaf, with its share of the nodes above it
TREE_VISIT_VALUE = 5e-11  # loading one of its values
TREE_NEIGHBOR_SMALL_K = 1.8e-8  # keeping one neighbour in a sorted list
TREE_NEIGHBOR_LARGE_K = 3.5e-8  # the same, where neighbours are sorted in bulk
TREE_LOCATE_QUERY = 5e-8  # finding roughly where in the tree a query falls
TREE_TRIAL = 4e-5  # trying a few queries on a tree
TREE_SAMPLE_TRIAL = 2e-4  # trying them one by one on a tree of a sample, beside building that
TREE_BUILD_CALL = 2e-5
TREE_BUILD_ROW = 1e-9  # one row at one level, beside its values
TREE_BUILD_VALUE = 2.5e-10
TREE_TRANSPOSE_VALUE = 1e-9  # copying one value into column-major order
TREE_SERIAL_BUILD = 1e-3  # a build no longer than this stays on one thread

# Sparse rows
SPARSE_QUERY = 2e-6  # fixed, for each query
SPARSE_ROW = 1e-9  # starting and checking one row's score
SPARSE_POSTING = 1e-9  # adding one entry of the inverted index to a score
SPARSE_NEIGHBOR = 3e-7  # measuring one neighbour exactly
SPARSE_SORT_VALUE = 8e-9  # sorting one stored value into its row
SPARSE_INVERT_VALUE = 1e-8  # moving one stored value into the inverted index
SPARSE_SCALE_VALUE = 2e-9  # copying one stored value to float32
SPARSE_BLOCK_VALUE = 1.5e-9  # multiplying one stored value by a block of queries
SPARSE_BLOCK_ROW = 8e-9  # starting and checking one row's scores against a block
SPARSE_TABLE_VALUE = 5e-9  # one stored value of one row, in a table of distances

# Distances that the user supplies
PRECOMPUTED_ENTRY = 1e-9  # reading one distance
PRECOMPUTED_NEIGHBOR = 1e-7  # selecting one neighbour
CALLABLE_PAIR = 1e-6  # one call of a Python function, at the least

# Voting
VOTE_NEIGHBOR = 3e-9  # one neighbour in one pass
VOTE_TALLY_ENTRY = 2e-9
KRIGE_QUERY = 8e-6

# Filling missing values
IMPUTE_SEARCH = 2e-4  # fixed, for each search
IMPUTE_COPY_VALUE = 1e-9  # one value of a donor, copied into an index of the donors alone
IMPUTE_CELL = 2e-7  # the vote for one cell, beside its neighbours
IMPUTE_NEIGHBOR = 2e-9  # looking at one neighbour for one cell
IMPUTE_WIDEN_NEIGHBOR = 5e-7  # what widening a search costs, for each neighbour that it had before

# Compiling
COMPILE = 5.0  # one engine
PYTHON_STEP = 2e-6  # one vector operation, where a kernel runs as plain Python

# Searching some of the rows
SUBSET_CALL = 1e-4  # giving them an index of their own, beside its rows
SUBSET_ROW = 2e-8
SUBSET_VALUE = 1.5e-9
SUBSET_SCAN_VALUE = 4e-12  # or else: filtering one value of a row that is not wanted, for one query
SUBSET_NEIGHBOR = 8e-8  # and finding one neighbour too many
