"""Runs language models: any from the hub in PyTorch, and Llama-shaped ones in int8 on a CPU."""
