"""Detects opportunities for empathy (Tavabi et al., 2019)."""

LABELS = ("negative", "positive", "none")
