"""Recognises statements of present risk."""
