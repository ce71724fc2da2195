"""Where what has been built or learnt is kept. Anything there may be deleted."""

import os
from pathlib import Path


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PYCUMEM_CACHE") or Path(caches, "pycumem"))
