"""The 32 emotions of EmpatheticDialogues, and the polarities that each can carry."""

NEGATIVE = (
    "afraid", "angry", "annoyed", "anxious", "apprehensive", "ashamed", "devastated", "disappointed",
    "disgusted", "embarrassed", "furious", "guilty", "jealous", "lonely", "sad", "terrified",
)  # fmt: skip
POSITIVE = (
    "anticipating", "caring", "confident", "content", "excited", "faithful", "grateful", "hopeful",
    "impressed", "joyful", "prepared", "proud", "trusting",
)  # fmt: skip
EITHER = ("nostalgic", "sentimental", "surprised")
EMOTIONS = tuple(sorted(NEGATIVE + POSITIVE + EITHER))
BY_POLARITY = {"negative": NEGATIVE, "positive": POSITIVE + EITHER}


def emotion_prompt(emotion: str) -> str:
    return f"{emotion}:"
