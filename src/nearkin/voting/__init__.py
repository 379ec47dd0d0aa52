"""From neighbours to predictions, for one k or many: targets, the voting rule, and scores."""
