"""The experiment of Tavabi et al., on a corpus of interviews."""
