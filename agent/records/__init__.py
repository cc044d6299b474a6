"""What an interview leaves on disk, and what is made from it."""
