"""Whether one choice beats another on held-out rows by more than luck."""

import numpy as np

from nearkin.runtime.types import FloatArray

MIN_T_VALUE = 1.5


def is_clearly_lower(losses: FloatArray, usual_losses: FloatArray, weights: FloatArray) -> bool:
    """A paired t-test of each row's loss under a choice, against its loss under the usual one."""
    gains = (usual_losses - losses) * weights
    return bool(gains.mean() > MIN_T_VALUE * gains.std() / np.sqrt(len(gains)))
