"""What the tuned text models share at run time."""
