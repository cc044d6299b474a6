"""Trains and scores the risk check."""
