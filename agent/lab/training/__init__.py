"""The training loop, and how each kind of model is tuned on it."""
