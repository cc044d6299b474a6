"""Words, word lists and clauses."""
