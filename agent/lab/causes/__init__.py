"""Trains and scores GEE and the focus finder."""
