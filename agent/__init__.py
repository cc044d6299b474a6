"""Harken, a virtual interviewer that knows when to empathise and what about.

The names exported here are the public API (docs/api.md). Every module below this one is internal.
"""

import os

# Both are read when their library is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from agent.api import Harken

__version__ = "0.1.0"
__all__ = ["Harken", "__version__"]
