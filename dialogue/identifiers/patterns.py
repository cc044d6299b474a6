"""Identifiers that have a form: phone numbers, street, email and web addresses, as typed or as spoken."""

import re

from dialogue.identifiers.kinds import Identifier, Kind
from dialogue.text.words import Span

_DIGIT = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|double|triple)"
_NUMBER_WORD = (
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand)"
)
_HOUSE = rf"(?:\d{{1,6}}[a-z]?|{_NUMBER_WORD}(?:[ -](?:and |oh )?{_NUMBER_WORD}){{0,4}})"
# "Two hours down the road" is no address.
_NOT_A_STREET = r"(?:the|a|an|of|on|in|to|at|my|our|your|his|her|their|that|this|and|or|down|up|from|is|was|so|very|too"
_NOT_A_STREET += (
    r"|i|we|you|they|were|are|more|other|different|(?:minute|hour|day|week|month|year|mile|block|time)s?)\b"
)
_STREET = (
    r"(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|crescent|terrace|close|place|way"
    r"|gardens|grove|square|circle|highway|parkway|row|mews|walk|hill|trail)"
)
_FLAT = r"(?:flat|apartment|apt\.?|unit|suite) #?\d+[a-z]?"
_DOMAIN = r"(?:com|org|net|edu|gov|co|ac|uk|io|ca|au|ie)"
_PATTERNS: list[tuple[Kind, str]] = [
    ("email", r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+"),
    ("email", rf"\w+(?:(?: dot | underscore |[.-])\w+){{0,4}} at \w+(?:(?: dot |\.)\w+){{0,2}}(?: dot |\.){_DOMAIN}"),
    ("web", rf"(?:https?://|www\.)\S*\w|@\w{{2,}}|[\w-]{{1,64}}\.{_DOMAIN}(?:\.{_DOMAIN})?(?:/\S*\w)?"),
    ("address", rf"(?:{_FLAT},? )?{_HOUSE},?(?: (?!{_NOT_A_STREET})[\w'’-]+\.?){{1,3}} {_STREET}(?:,? {_FLAT})?"),
    ("address", rf"{_FLAT}|p\.? ?o\.? box \d+"),
    ("address", r"[a-z]{1,2}\d[a-z\d]? ?\d(?!st|nd|rd|th|am|pm)[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"),  # UK and Canada.
    ("address", r"(?:(?<=zip )|(?<=zip is )|(?<=code )|(?<=code is )|(?-i:(?<=\b[A-Z]{2} )))\d{5}(?:-\d{4})?"),
    ("phone", rf"\+?\(?(?:\d|{_DIGIT})(?:(?:[ .()–-]{{0,3}}|, )(?:\d|{_DIGIT}|hundred|thousand)){{6,}}"),
]
_COMPILED = [(kind, re.compile(rf"(?<!\w)(?:{pattern})(?!\w)", re.IGNORECASE)) for kind, pattern in _PATTERNS]
_NO_PHONE = re.compile(r"(?:(?:19|20)\d\d\W*)+|\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4}|\d{1,3}(?: 000)+")


def find_by_form(text: str) -> list[Identifier]:
    """Where two overlap, the kind that is listed first stands."""
    found: list[Identifier] = []
    for kind, pattern in _COMPILED:
        for match in pattern.finditer(text):
            overlaps = any(span.start < match.end() and match.start() < span.end for span, _ in found)
            if not overlaps and not (kind == "phone" and _NO_PHONE.fullmatch(match[0])):
                found.append(Identifier(Span(*match.span()), kind))
    return sorted(found)
