"""Split a photo into regions, and score any segmenter against human ground truth."""

import lazy_loader

__version__ = "0.3.0"
# The names in __init__.pyi load on first use, so that `fcr --help` waits for no NumPy or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
