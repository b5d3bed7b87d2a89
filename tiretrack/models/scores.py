"""Between scores from 0 to 1 and their logits."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def sigmoid(logits: ArrayLike) -> NDArray[np.float32]:
    return np.asarray(1 / (1 + np.exp(np.negative(logits))), np.float32)


def logit(scores: ArrayLike) -> NDArray[np.float32]:
    scores = np.clip(scores, 1e-4, 1 - 1e-4)
    return np.asarray(np.log(scores / (1 - scores)), np.float32)
