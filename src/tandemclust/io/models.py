"""Model files: a fitted model as versioned JSON."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust.io.estimators import without_long_rows
from tandemclust.io.output import PathLike, write_files
from tandemclust.io.state import Decoder, Encoder, EstimatorState
from tandemclust.model.fitted import FittedModel
from tandemclust.model.result import Result

FORMAT = "tandemclust-model"
FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2_000_000_000
_DAMAGE = (ValueError, TypeError, IndexError, AttributeError, OverflowError, RecursionError)
_SECTIONS = {
    1: ("reading", "model"),
    2: ("reading", "predictor", "diagnostics", "estimator", "arrays"),
}


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator to a JSON file, in one step.

    Parameters
    ----------
    model : estimator
        Any fitted estimator of this package, such as an `AutoTandem` or an `ICS`.
    path : str or path
        The file. One that exists is replaced, but only once the new one is complete.

    Raises
    ------
    InputError
        If the estimator is not fitted, or has a part from another package.

    See Also
    --------
    load : Read the file.

    Examples
    --------
    >>> from tandemclust import TandemClustering, save
    >>> model = TandemClustering(2, random_state=0).fit([[0.0], [0.2], [0.3], [5.0], [5.1]])
    >>> save(model, "model.json")
    """
    target = Path(path)
    write_files(target.parent, {target.name: model_text(model)})


def load(path: PathLike) -> Any:
    """Read a model file. No code from the file is run.

    Parameters
    ----------
    path : str or path
        A file from `save`, or the model.json of `tandemclust cluster`, of this or an earlier
        release.

    Returns
    -------
    estimator
        The fitted estimator, which gives the same answers as the one that was saved.

    Raises
    ------
    InputError
        If the file is damaged or edited, or is from a later release with a newer format.

    See Also
    --------
    save : Write the file.

    Examples
    --------
    >>> from tandemclust import TandemClustering, load, save
    >>> model = TandemClustering(2, random_state=0).fit([[0.0], [0.2], [0.3], [5.0], [5.1]])
    >>> save(model, "model.json")
    >>> load("model.json").predict([[4.8], [0.1]]).tolist()
    [1, 0]
    """
    return read_model(path)[0]


def model_text(model: Any, reading: Mapping[str, Any] | None = None) -> str:
    """The model file of an estimator. `reading` holds the options with which to read new tables."""
    if hasattr(model, "get_params") and not hasattr(model, "n_features_in_"):
        raise InputError(f"This {type(model).__name__} is not fitted, so there is nothing to save.")
    return _text(model, getattr(model, "result_", None), reading)


def result_text(
    result: Result,
    settings: Mapping[str, Any],
    reading: Mapping[str, Any] | None = None,
    **attributes: Any,
) -> str:
    """The model file of an `AutoTandem` with these settings, written without scikit-learn."""
    state = EstimatorState("AutoTandem", settings, without_long_rows(attributes))
    return _text(state, result, reading)


def read_model(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The estimator in a model file, and the options with which its table was read."""
    with _opened(path) as (content, decoder):
        model = decoder.decode(content["estimator"], exact=True)
        if (result := _result(content, decoder)) is not None:
            model.adopt(result)
        if not hasattr(model, "n_features_in_"):
            raise ValueError("it holds no fitted estimator")
        return model, dict(content["reading"])


def read_result(path: PathLike) -> tuple[Result | None, dict[str, Any]]:
    """The result in a model file, read without scikit-learn, and the table's reading options.

    A single part, such as an `ICS`, has no result.
    """
    with _opened(path) as (content, decoder):
        return _result(content, decoder), dict(content["reading"])


def checksum(document: Mapping[str, Any]) -> str:
    """The hash of a file's content."""
    content = {section: document[section] for section in _SECTIONS[document["version"]]}
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


def _text(estimator: Any, result: Result | None, reading: Mapping[str, Any] | None) -> str:
    from tandemclust import __version__

    encoder = Encoder()
    # The estimator comes first, so that a part that cannot be saved is named as the user knows it.
    described = encoder.encode(estimator, "model", exact=True)
    document = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": None,
        "reading": dict(reading or {}),
        "predictor": result and encoder.encode(result.model.to_dict(), "model"),
        "diagnostics": result and encoder.encode(result.to_dict(), "model"),
        "estimator": described,
        "arrays": encoder.arrays,
    }
    document["sha256"] = checksum(document)
    lines = (f' "{key}": {json.dumps(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _result(content: Mapping[str, Any], decoder: Decoder) -> Result | None:
    if content["predictor"] is None:
        return None
    model = FittedModel.from_dict(decoder.decode(content["predictor"]))
    return Result.from_dict(decoder.decode(content["diagnostics"]), model)


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[dict[str, Any], Decoder]]:
    """The file's content in the current format. A failure to decode it is blamed on the file."""
    document = _read_document(Path(path))
    try:
        # A lost number would otherwise show only later, as an obscure error or a wrong answer.
        if document["sha256"] != checksum(document):
            raise ValueError("its contents do not match its checksum")
        if document["version"] == 1:
            from tandemclust.io.version_1 import convert

            document = convert(document)
        yield document, Decoder(document["arrays"])
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from error
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def _read_document(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path} is over {MAX_MODEL_BYTES:,} bytes, the limit for a model file.")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a model file: {error}.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a tandemclust model file.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: it lacks a format version.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade tandemclust."
        )
    return document
