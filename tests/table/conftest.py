import pytest

from foldml._input import _series
from foldml._input._frames import _arrow, _pandas, _polars


@pytest.fixture(autouse=True, params=["short series", "long series"])
def series_length(request, monkeypatch):
    """Run each test on both code paths: a short series is listed, and a long one is factorized by its library."""
    if request.param == "long series":
        for module in _arrow, _pandas, _polars, _series:
            monkeypatch.setattr(module, "MAX_SHORT_SERIES_LENGTH", 0)
