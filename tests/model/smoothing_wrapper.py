"""A complete wrapper type in one file: it mixes a classifier's probabilities with the uniform distribution."""

from dataclasses import dataclass

from foldml import Fitted, Probabilities
from foldml._model.description import WrapperDescriber, WrapperDescription
from foldml._model.protocol import ModelType
from foldml._model.serialization import read_fitted, write_fitted


@dataclass(frozen=True)
class Smoothed:
    inner: Fitted
    fraction: float


def predict_labels(model, x):
    return model.inner(x)


def predict_probabilities(model, x):
    return model.inner.probabilities(x).map(
        lambda raw: Probabilities(raw.classes, (1 - model.fraction) * raw.values + model.fraction / len(raw.classes))
    )


def to_fitted(model):
    return Fitted(model, model.inner.columns, predict_labels, None, predict_probabilities)


def read_model(field):
    inner, fraction = read_fitted(field["inner"]), field["fraction"].read_number()
    return inner._replace(kind_path=("smoothed", *inner.kind_path), build=lambda: Smoothed(inner.build(), fraction))


MODEL_TYPE = ModelType(
    python_types=(Smoothed,),
    to_fitted=to_fitted,
    write=lambda model, writer: {"inner": write_fitted(model.inner, writer), "fraction": model.fraction},
    read=read_model,
    describer=WrapperDescriber(
        get_inner=lambda model: model.inner,
        describe=lambda model: WrapperDescription(title=f"smoothed by {model.fraction}"),
    ),
)
