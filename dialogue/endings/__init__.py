"""Whether a person who has paused has finished."""
