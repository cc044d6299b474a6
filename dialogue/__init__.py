"""Words in, words out. Internal: the public API is exported from `agent`."""
