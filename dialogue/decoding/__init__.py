"""Runs language models: any from the hub in PyTorch, and Llama-shaped ones quantised on a CPU."""
