"""The loss check: whether an answer lets it be known, however indirectly, that someone has died or is dying."""
