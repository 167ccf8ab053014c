"""Benchmarks of foldml against its peers: `python -m benchmarks --help`.

The Python 3.14 worker imports `data`, `estimators`, `timing`, `worker` and `ydf_adapter`. Those modules must not
import foldml, and must not use Python 3.15 features such as `lazy import` and `frozendict`.
"""
