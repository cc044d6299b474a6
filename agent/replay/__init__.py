"""Recorded interviews through the same pipeline."""
