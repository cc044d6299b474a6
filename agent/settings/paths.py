"""Where the files that ship with Harken are."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE.parent
# A wheel carries these two folders inside the package; a checkout has them beside it.
_ASSETS = _PACKAGE if (_PACKAGE / "web_client").is_dir() else _ROOT
CONFIG = _ASSETS / "config"
WEB_CLIENT = _ASSETS / "web_client"
SHIPPED_PROTOCOL = CONFIG / "protocols/wellbeing.toml"
MFCC_CONFIG = CONFIG / "mfcc39.conf"

SHIPPED_WEIGHTS = {
    "detector": _ROOT / "perception/opportunity/weights/detector.safetensors",
    "gee": _ROOT / "dialogue/causes/weights/gee.safetensors",
    "speaker": _ROOT / "dialogue/replies/weights/speaker.safetensors",
    "risk": _ROOT / "dialogue/risk/weights/risk.safetensors",
    "endings": _ROOT / "dialogue/endings/weights/endings.safetensors",
}
# Each is for the base model that its card names.
SHIPPED_SPEAKERS = tuple(SHIPPED_WEIGHTS["speaker"].with_stem(f"speaker{size}") for size in ("", "-medium", "-small"))
