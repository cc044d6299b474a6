"""Fetching and loading the models."""
