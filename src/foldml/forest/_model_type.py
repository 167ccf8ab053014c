"""The `ModelType` of a forest."""

from foldml._base.text import format_count
from foldml._model.description import CoreDescriber, Importances
from foldml._model.protocol import ModelType
from foldml._trees.description import describe_columns
from foldml.forest import Forest
from foldml.forest._classifier import to_fitted
from foldml.forest._model import is_valid_forest, predicts_most_probable_class, validate_forest
from foldml.forest._serialization import read_forest, write_forest

MODEL_TYPE = ModelType[Forest[object]](
    python_types=(Forest,),
    to_fitted=to_fitted,
    write=write_forest,
    read=read_forest,
    describer=CoreDescriber(
        format_title=lambda model: f"forest of {format_count(model.settings.n_trees, 'tree')}",
        get_classes=lambda fitted: fitted.model.classes,
        get_column_types=lambda model: describe_columns(model.packed, is_complete=True),
        get_parameters=lambda model: Importances(model.importances),
        validate=validate_forest,
    ),
    predicts_argmax=lambda model: is_valid_forest(model) and predicts_most_probable_class(model),
)
