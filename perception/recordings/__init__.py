"""Readers for recorded interviews and media files."""
