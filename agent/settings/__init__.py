"""Settings, and the other files that users write."""
