"""YDF behind scikit-learn's interface."""

from typing import Self

import numpy as np
import ydf

ydf.verbose(0)


class YdfEstimator:
    """A YDF learner whose trees grow without a depth limit, as those of the other contenders do."""

    def __init__(self, learner: str, is_regression: bool, **options: object) -> None:
        task = ydf.Task.REGRESSION if is_regression else ydf.Task.CLASSIFICATION
        self._learner = getattr(ydf, learner)(label="t", task=task, max_depth=-1, min_examples=1, **options)
        self._is_regression = is_regression

    def fit(self, x: np.ndarray, t: np.ndarray) -> Self:
        """Class labels in `t` must be integers."""
        self._model = self._learner.train(_convert_to_columns(x) | {"t": t})
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        columns = _convert_to_columns(x)
        return self._model.predict(columns) if self._is_regression else self._model.predict_class(columns).astype(int)


def _convert_to_columns(x: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{index}": column for index, column in enumerate(x.T)}
