"""What an answer means: small heads on the detector's text encoder."""
