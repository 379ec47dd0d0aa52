"""KD-tree and ball-tree search. The two differ only in what bounds a node: a box or a ball.

`build` splits the rows into a binary tree, and `nodes` collapses that into a wide one, whose children fill a vector.
`traverse` visits its leaves, nearest first, and `query` collects neighbours from them. `search_tree` joins these and
spreads queries over threads. `engine` is what the planner sees, and `estimate` tells it whether a tree would pay.
"""
