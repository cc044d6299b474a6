"""What the interviewer does next: the protocol, requests, empathy, safety and a study's arms."""
