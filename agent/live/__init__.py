"""Interviews in a browser."""
