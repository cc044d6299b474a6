"""`harken eval`: measures the models."""
