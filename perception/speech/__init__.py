"""Voice activity, transcription and acoustic features. All audio is mono float32 at `SAMPLE_RATE`."""

SAMPLE_RATE = 16_000
