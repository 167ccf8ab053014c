"""A complete model family in one file: the nearest-centroid classifier, in its linear form."""

from dataclasses import dataclass

import numpy as np
from returns.result import Success

from foldml import Column, Fitted, Probabilities, expect, table
from foldml._base.text import format_count
from foldml._model.description import ClassWeights, CoreDescriber, NumericColumn
from foldml._model.protocol import ModelType, ParsedModel


@dataclass(frozen=True)
class CentroidModel:
    columns: tuple[str, ...]
    labels: tuple[object, ...]
    centroids: tuple[tuple[float, ...], ...]


def fit_classifier(x, t):
    features, labels = expect(table.of(x)), tuple(sorted(set(t)))
    centroids = [features.values[np.array(list(t)) == label].mean(axis=0).tolist() for label in labels]
    return Success(to_fitted(CentroidModel(features.columns, labels, tuple(map(tuple, centroids)))))


def compute_weights(model):
    centroids = np.array(model.centroids)
    return ClassWeights(model.columns, model.labels, centroids.T, -0.5 * (centroids**2).sum(axis=1))


def predict_probabilities(model, x):
    def compute_softmax(features):
        parameters = compute_weights(model)
        scores = np.exp(features.values @ parameters.weights + parameters.bias)
        return Probabilities(model.labels, scores / scores.sum(axis=1, keepdims=True))

    return table.select(x, model.columns).map(compute_softmax)


def predict_labels(model, x):
    return predict_probabilities(model, x).map(
        lambda probabilities: Column(probabilities.values.argmax(axis=1).astype(np.int32), model.labels)
    )


def to_fitted(model):
    return Fitted(model, model.columns, predict_labels, None, predict_probabilities)


def write_model(model, writer):
    return {
        "columns": writer.write_columns(model.columns),
        "classes": writer.write_classes(model.labels),
        "centroids": writer.write_floats(np.ravel(model.centroids)),
    }


def read_model(field):
    columns, labels = field["columns"].read_columns(), field["classes"].read_classes()
    centroids = field["centroids"].read_floats(len(labels) * len(columns)).reshape(len(labels), -1)
    model = CentroidModel(columns, labels, tuple(map(tuple, centroids.tolist())))
    return ParsedModel(("centroid",), lambda: model, columns, labels, has_probabilities=True)


MODEL_TYPE = ModelType(
    python_types=(CentroidModel,),
    to_fitted=to_fitted,
    write=write_model,
    read=read_model,
    describer=CoreDescriber(
        format_title=lambda model: f"nearest of {format_count(len(model.centroids), 'centroid')}",
        get_classes=lambda fitted: fitted.model.labels,
        get_column_types=lambda model: dict.fromkeys(model.columns, NumericColumn()),
        get_parameters=compute_weights,
    ),
)
