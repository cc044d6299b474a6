"""The shapes of the agent's lips, from Piper's phonemes."""

from collections.abc import Sequence

# web_client/face.js draws each shape.
_PHONEMES = {
    "rest": "^$,.;:!?",
    "closed": "pbm",
    "lip": "fv",
    "teeth": "tdnszθðɾ",
    "pursed": "ʃʒɹrɚɜ",
    "narrow": "uʊw",
    "round": "oɔɒ",
    "open": "aɑæʌɐ",
    "mid": "eɛəhkgɡŋlʔ",
    "wide": "iɪjᵻ",
}
_SHAPES = {phoneme: shape for shape, phonemes in _PHONEMES.items() for phoneme in phonemes}
_STRESS = "ˈˌ"


def lip_shapes(phonemes: Sequence[tuple[float, str]], from_s: float = 0.0) -> list[tuple[float, str]]:
    """Each shape with the second at which it starts, counted from `from_s`."""
    shapes: list[tuple[float, str]] = []
    stressed_s = None
    for start_s, phoneme in phonemes:
        if phoneme in _STRESS:  # Piper gives the mark a share of the vowel that follows it.
            stressed_s = start_s
        elif shape := _SHAPES.get(phoneme):
            start_s, stressed_s = max(0.0, round((start_s if stressed_s is None else stressed_s) - from_s, 3)), None
            if shapes and shapes[-1][0] == start_s:
                shapes.pop()
            if not shapes or shapes[-1][1] != shape:
                shapes.append((start_s, shape))
    return shapes
