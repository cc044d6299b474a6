"""Trains and scores the check for whether an answer tells, however indirectly, of a death."""
