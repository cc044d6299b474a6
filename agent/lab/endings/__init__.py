"""Trains and scores the end-of-turn model."""
