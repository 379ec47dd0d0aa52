"""Fast, exact k-nearest neighbours: a drop-in for scikit-learn's, and models for raw customer tables.

Start with `KNeighborsClassifier` for arrays, and with `evaluate` or `TableClassifier` for a table.
"""

import lazy_loader

from nearkin.runtime import forks as _forks  # noqa: F401  # its hook must be in place before any fork

__version__ = "0.2.0"

# `__init__.pyi` lists the public names. Each is imported when first used, so that `import nearkin` is instant.
__getattr__, __dir__, _exported = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _exported if name not in ("cluster", "names")]  # `import *` must work without Dask
