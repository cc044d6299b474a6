"""Harken, a virtual interviewer that knows when to empathise and what about.

The names exported here are the public API (docs/api.md). Every module below this one is internal.
"""

import os

# Both are read when their library is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# So are these. A thread that spins while it waits for work takes the core from a model that has some.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("KMP_BLOCKTIME", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

from agent.api import Harken

__version__ = "0.1.0"
__all__ = ["Harken", "__version__"]
