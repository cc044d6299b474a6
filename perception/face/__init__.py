"""Finding, aligning and embedding a face."""
