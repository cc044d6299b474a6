"""Makes `cv2` importable on a server with no desktop.

MediaPipe requires the build of OpenCV that needs libGL, and every build installs the same folder, so no list of
dependencies can choose the other. It is kept in the cache instead, and put first on the path.
"""

import subprocess
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from agent.models.store import ModelStore


def provide_opencv(store: ModelStore) -> None:
    if "cv2" not in sys.modules and sys.platform == "linux" and not _loads():
        try:
            folder = str(store.headless_opencv(version("opencv-contrib-python")))
        except PackageNotFoundError:
            return  # It comes with MediaPipe, which has no build for some machines.
        if folder not in sys.path:
            sys.path.insert(0, folder)


@cache
def _loads() -> bool:
    """Asked of another process, as a failed import leaves this one unable to try again."""
    return subprocess.run([sys.executable, "-P", "-c", "import cv2"], capture_output=True, check=False).returncode == 0
