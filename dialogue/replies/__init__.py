"""What to say: the speaker, focused RSA and the guard."""
