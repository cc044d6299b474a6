"""Finds the nearest face with MediaPipe, then aligns and masks it with OpenCV."""

import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np

from perception.arrays import Pixels

FACE_PX = 112
TRAINING_PX = 48  # FER2013's resolution: a sharper live face would be unlike anything the detector has seen.
# Where the eyes and the mouth belong, as fractions of the crop.
TEMPLATE = np.array([[0.31, 0.36], [0.69, 0.36], [0.50, 0.76]], dtype=np.float32)
EYES_AND_MOUTH = (0, 1, 3)


class FaceAligner:
    """Not thread-safe: give it one worker."""

    def __init__(self, model: Path) -> None:
        base = mp.tasks.BaseOptions(model_asset_buffer=model.read_bytes())
        options = mp.tasks.vision.FaceDetectorOptions(base)  # Image mode, as video mode is not repeatable.
        with _without_stderr():
            self._detector = mp.tasks.vision.FaceDetector.create_from_options(options)
        weakref.finalize(self, self._detector.close)  # Its own finaliser runs too late at exit, and raises.
        self._oval = np.zeros((FACE_PX, FACE_PX), dtype=np.uint8)
        centre = FACE_PX // 2
        cv2.ellipse(self._oval, (centre, centre), (int(0.45 * FACE_PX), int(0.54 * FACE_PX)), 0, 0, 360, (255,), -1)

    def align(self, rgb: Pixels) -> Pixels | None:
        """A grey, upright, masked crop of the largest face, or None when no face is in view."""
        detections = self._detector.detect(mp.Image(mp.ImageFormat.SRGB, np.ascontiguousarray(rgb))).detections
        if not detections:
            return None
        keypoints = max(detections, key=lambda found: found.bounding_box.width).keypoints
        height, width = rgb.shape[:2]
        points = np.array([[keypoints[i].x * width, keypoints[i].y * height] for i in EYES_AND_MOUTH], np.float32)
        transform, _ = cv2.estimateAffinePartial2D(points, TEMPLATE * FACE_PX, ransacReprojThreshold=FACE_PX)
        if transform is None:
            return None
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        face = cv2.warpAffine(grey, transform, (FACE_PX, FACE_PX), borderMode=cv2.BORDER_REPLICATE)
        coarse = cv2.resize(face, (TRAINING_PX, TRAINING_PX), interpolation=cv2.INTER_AREA)
        face = cv2.resize(cv2.equalizeHist(coarse), (FACE_PX, FACE_PX), interpolation=cv2.INTER_CUBIC)
        return np.asarray(cv2.bitwise_and(face, self._oval), dtype=np.uint8)


@contextmanager
def _without_stderr() -> Iterator[None]:
    """TFLite and absl write their start-up notes straight to the descriptor, and heed no log level."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
