"""What Whisper needs on a GPU. CTranslate2 is built for CUDA 12, and PyTorch brings only CUDA 13."""

import ctypes
import sys
from importlib.metadata import PackageNotFoundError, files

CUBLAS_PACKAGE = "nvidia-cublas-cu12"
CUBLAS = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"


def gpu_whisper_obstacle() -> str | None:
    """Loads cuBLAS, so that CTranslate2 finds it by its name alone. None if Whisper can then use the GPU."""
    import ctranslate2

    try:
        ctypes.CDLL(_cublas_path(), winmode=0)  # Windows then looks on PATH, as CTranslate2 does.
    except OSError:
        return f'{CUBLAS} does not load; in Harken\'s folder, run pip install -c constraints.txt ".[gpu]"'
    try:
        precisions = ctranslate2.get_supported_compute_types("cuda")
    except (RuntimeError, ValueError) as error:
        return f"CTranslate2 cannot use the GPU ({error})"
    return None if "float16" in precisions else "the GPU has no fast half precision"


def _cublas_path() -> str:
    """pip's copy, which is on no search path, or else the system's."""
    try:
        return next((str(file.locate()) for file in files(CUBLAS_PACKAGE) or () if file.name == CUBLAS), CUBLAS)
    except PackageNotFoundError:
        return CUBLAS
