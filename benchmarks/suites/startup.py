"""New processes, with a warm kernel cache."""

from collections.abc import Iterator
from functools import partial

from benchmarks.cells import Cell, Comparison
from benchmarks.data import DataSource
from benchmarks.system import run_python

_FOLDML_FIT = "from foldml import datasets, tree; tree.fit(*datasets.iris()).unwrap()"
_PEER_FIT = (
    "from sklearn import datasets, tree; tree.DecisionTreeClassifier().fit(*datasets.load_iris(return_X_y=True))"
)


def list_cells(_: DataSource) -> Iterator[Cell]:
    yield Cell("import", "none", partial(_compare_scripts, "import foldml", "import sklearn.tree"), "process", 4)
    yield Cell("first fit", "iris", partial(_compare_scripts, _FOLDML_FIT, _PEER_FIT), "process", 1)


def _compare_scripts(foldml_script: str, peer_script: str) -> Comparison:
    return Comparison(
        partial(run_python, "-c", foldml_script), {"scikit-learn": partial(run_python, "-c", peer_script)}
    )
