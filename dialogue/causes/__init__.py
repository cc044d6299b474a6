"""Which words caused the feeling: focus clause, GEE and distractors."""
