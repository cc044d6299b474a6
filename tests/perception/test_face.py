import os

import cv2
import numpy as np
import pytest

from perception.face.alignment import FaceAligner
from perception.recordings.media import to_pixels, video_frames
from tests.support import portrait


def test_a_tilted_smaller_face_aligns_to_the_same_masked_crop(models):
    tilted = cv2.warpAffine(portrait(), cv2.getRotationMatrix2D((160, 120), 15, 0.85), (320, 240))
    upright, mended = models.faces.aligner.align(portrait()), models.faces.aligner.align(tilted)
    assert upright.shape == (112, 112)
    assert not upright[:8, :8].any()
    assert np.corrcoef(upright[30:90, 30:82].ravel(), mended[30:90, 30:82].ravel())[0, 1] > 0.7


def test_faces_one_at_a_time_equal_a_batch(models):
    frames = [portrait(), portrait()[:, ::-1]]
    batch = models.faces.embedder.embed([models.faces.aligner.align(frame) for frame in frames])
    assert batch.shape == (2, 2048)
    np.testing.assert_allclose([models.faces.read(frame) for frame in frames], batch, atol=1e-3)


def test_an_empty_room_has_no_face(models):
    assert models.faces.read(np.full((240, 320, 3), 120, np.uint8)) is None


@pytest.mark.data
def test_a_real_moving_face_is_found_throughout(models, data):
    frames = list(video_frames(min((data / "ravdess/video").glob("*.mp4")), "clip", per_s=2))
    assert len(frames) >= 6
    assert all(models.faces.read(to_pixels(frame)) is not None for _, frame in frames)


def test_the_face_finder_starts_in_silence(models, capfd):
    assert FaceAligner(models.store.face_finder("")).align(portrait()) is not None
    os.write(2, b"still heard")
    assert capfd.readouterr().err == "still heard"
