"""A reader for each kind of transcript file. Each gives cues, and adds to `notes` what it left out."""
