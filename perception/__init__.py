"""Signals in, evidence out. Internal: the public API is exported from `agent`."""

import os

# ONNX Runtime reports usage unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
