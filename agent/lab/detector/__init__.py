"""Trains and scores the default detector."""
