"""Model files: a fitted estimator as versioned JSON."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust.io.output import PathLike, write_files

FORMAT = "tandemclust-model"
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2_000_000_000


def save(model: Any, path: PathLike) -> None:
    """Write a fitted estimator of this package as JSON, in one step."""
    target = Path(path)
    write_files(target.parent, {target.name: model_text(model)})


def load(path: PathLike) -> Any:
    """The estimator that `save` wrote. No code from the file is run."""
    return read_model(path)[0]


def model_text(model: Any, reading: Mapping[str, Any] | None = None) -> str:
    """The text of a model file. `reading` holds the options with which to read new tables."""
    from tandemclust import __version__
    from tandemclust.io.state import encode

    content = {"reading": dict(reading or {}), "model": encode(model)}
    if not hasattr(model, "n_features_in_"):
        raise InputError(f"This {type(model).__name__} is not fitted, so there is nothing to save.")
    front = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    return json.dumps(front | {"sha256": checksum(content)} | content, indent=1) + "\n"


def read_model(path: PathLike) -> tuple[Any, dict[str, Any]]:
    """The estimator in a model file, and the options with which its table was read."""
    from tandemclust.io.state import decode

    document = _read_document(Path(path))
    try:
        content = {"reading": document["reading"], "model": document["model"]}
        model, reading = decode(content["model"]), dict(content["reading"])
        # A lost attribute would otherwise show only later, as an obscure error or a wrong answer.
        if document["sha256"] != checksum(content):
            raise ValueError("its contents do not match its checksum")
        if not hasattr(model, "n_features_in_"):
            raise ValueError("it holds no fitted estimator")
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}.") from error
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    return model, reading


def checksum(content: Mapping[str, Any]) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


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
