"""The `ModelType` of a decision threshold around a fitted model."""

from foldml._model.description import WrapperDescriber, WrapperDescription
from foldml._model.protocol import ModelType, ParsedModel
from foldml._model.reader import Field
from foldml._model.serialization import read_fitted, write_fitted
from foldml._model.writer import JsonObject, Writer
from foldml.selection import Thresholded
from foldml.selection._threshold import MAX_THRESHOLD


def _write_thresholded(model: Thresholded[object, object], writer: Writer) -> JsonObject:
    inner = write_fitted(model.inner, writer)
    # The label may equal its class but have another type, as 1 equals True. The file stores the class.
    classes = (label for _, label in writer.labels if label == model.label)
    return {
        "label": writer.write_classes([next(classes, model.label)])[0],
        "threshold": float(model.threshold),
        "inner": inner,
    }


def _read_thresholded(field: Field) -> ParsedModel[Thresholded[object, object]]:
    inner, label = read_fitted(field["inner"]), field["label"].read_label()
    classes, threshold = inner.classes or (), field["threshold"].read_number()
    field["inner"].require(
        inner.has_probabilities and len(classes) == 2, "be a model of two classes that has probabilities"
    )
    field["label"].require(label in classes, "be one of the two classes")
    field["threshold"].require(0 <= threshold <= MAX_THRESHOLD, "be from 0 to 1")
    return ParsedModel(
        ("thresholded", *inner.kind_path),
        lambda: Thresholded(inner.build(), label, threshold),
        inner.columns,
        classes,
        True,
    )


MODEL_TYPE = ModelType[Thresholded[object, object]](
    python_types=(Thresholded,),
    to_fitted=Thresholded.fitted,
    write=_write_thresholded,
    read=_read_thresholded,
    describer=WrapperDescriber(
        get_inner=lambda model: model.inner,
        describe=lambda model: WrapperDescription(threshold=(model.label, model.threshold)),
    ),
)
