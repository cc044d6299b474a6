"""MFCC-39 from openSMILE, streamed."""

import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from opensmile.core.lib import OpenSMILE

from perception.arrays import Floats

MFCC_KIND = "mfcc39"
MFCC_WIDTH = 39
FRAMES_PER_S = 100
STEP_SAMPLES = 160
FRAME_SAMPLES = 400
LAG_FRAMES = 4  # Two deltas look two frames ahead each.
WRITE_SAMPLES = 4000
DEADLINE_S = 20.0

_start_lock = threading.Lock()  # openSMILE registers its components in global state.


def _ascii_scratch() -> str:
    """openSMILE takes ASCII paths only. An installation's need not be, nor a temporary folder under a user's name."""
    for folder in (tempfile.gettempdir(), os.environ.get("PUBLIC", ""), "/tmp"):
        if folder.isascii() and os.path.isdir(folder):
            return folder
    raise ValueError("openSMILE cannot use the temporary folder; set TMPDIR to one whose path is plain ASCII")


class MfccStream:
    """Push audio as it comes, and get back every frame that the audio so far decides."""

    def __init__(self, config: Path) -> None:
        self._ready: list[Floats] = []
        self._produced = 0
        self._samples = 0
        self._progress = threading.Condition()
        self._smile = OpenSMILE()
        with _start_lock, tempfile.TemporaryDirectory(dir=_ascii_scratch()) as folder:
            self._smile.initialize(shutil.copy(config, f"{folder}/features.conf"), {}, loglevel=1)
        self._smile.external_sink_set_callback("sink", self._collect)
        self._thread = threading.Thread(target=self._smile.run, name="opensmile", daemon=True)
        self._thread.start()

    def push(self, samples: Floats) -> Floats:
        pcm = (np.clip(samples, -1, 1) * 32767).astype("<i2")
        for start in range(0, len(pcm), WRITE_SAMPLES):
            self._write(pcm[start : start + WRITE_SAMPLES].tobytes())
        self._samples += len(pcm)
        decided = (self._samples - FRAME_SAMPLES) // STEP_SAMPLES + 1 - LAG_FRAMES
        with self._progress:
            if not self._progress.wait_for(lambda: self._produced >= decided, DEADLINE_S):
                raise RuntimeError("openSMILE stopped producing frames")
        return self._take()

    def close(self) -> Floats:
        """End the stream, free it, and return its last frames."""
        if self._thread.is_alive():
            self._smile.external_audio_source_set_eoi("source")
            self._thread.join(DEADLINE_S)
            if not self._thread.is_alive():
                self._smile.free()
        return self._take()

    def _write(self, data: bytes) -> None:
        deadline = time.monotonic() + DEADLINE_S
        while not self._smile.external_audio_source_write_data("source", data):
            if time.monotonic() > deadline:
                raise RuntimeError("openSMILE stopped taking audio")
            time.sleep(0.001)

    def _collect(self, frame: Floats) -> None:
        with self._progress:
            self._ready.append(frame.copy())  # openSMILE reuses the buffer.
            self._produced += 1
            self._progress.notify()

    def _take(self) -> Floats:
        with self._progress:
            frames, self._ready = self._ready, []
        return np.array(frames, dtype=np.float32).reshape(-1, MFCC_WIDTH)


def mfcc_of(samples: Floats, config: Path) -> Floats:
    stream = MfccStream(config)
    try:
        frames = stream.push(samples)
    finally:
        last = stream.close()
    return np.concatenate([frames, last])
