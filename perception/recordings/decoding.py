"""Text as editors and spreadsheets save it."""

import json
import re

# What a Mac's old quotes and accents, or another alphabet, look like when read as Windows-1252.
_GARBLED = re.compile(r"[\0\ufffdÐÒÔÕŽŸ‡ˆ˜]|[a-z][À-Þ]|\w•\w|[À-ÿ]{4}")


def decode_text(data: bytes, name: str) -> str:
    """Unicode, or Windows-1252 as Excel saves it, with any line ends."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{name} is a workbook or an archive; save it as plain text")
    try:
        text = data.decode(json.detect_encoding(data))
        fault = re.search("\0", text)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
        fault = _GARBLED.search(text) or re.search("ï»¿|â€|Ã[\x80-¿]", text)  # The last are UTF-8, damaged elsewhere.
    if fault:
        line = text.count("\n", 0, fault.start()) + 1
        raise ValueError(f"{name}, line {line}: its encoding is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
