"""Trains and scores the speaker."""
