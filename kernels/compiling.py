"""The decorator that every kernel is compiled with."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba


def cache_folder(sources: Path = Path(__file__).parent) -> Path:
    """A folder named after all kernel sources: Numba itself misses an edit to a callee in another file."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources.glob("*.py"))))
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hpcflow"
    return Path(numba.config.CACHE_DIR or user_cache) / digest.hexdigest()[:16]


_CACHE = str(cache_folder())


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, and cache. Sums may be reordered, but NaN and infinity keep their meaning."""
    users_cache, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
    try:
        return numba.njit(cache=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})(function)
    finally:
        numba.config.CACHE_DIR = users_cache
