"""Finds what could identify a person in their words, and replaces it."""
