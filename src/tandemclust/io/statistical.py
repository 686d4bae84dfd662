"""ARFF, Stata, SAS and SPSS files, with the types, labels and missing codes that they declare."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.dialect import decoded, detect_encoding
from tandemclust.io.options import MAX_COLUMNS, ReadOptions, how_to_install, refuse_above
from tandemclust.schema.frames import as_text
from tandemclust.schema.spelling import MISSING

Reader = Callable[[BinaryIO, ReadOptions], pd.DataFrame]

# pandas reads the zero of a SAS transport file as this.
_XPORT_ZERO = 16.0**-65
_LONGEST_SCALE = 11


def declared_format(start: bytes) -> str | None:
    """The format of the file that starts with these bytes, if it is one of these."""
    return next((name for name, (mark, _) in _FORMATS.items() if re.match(mark, start)), None)


def read_declared(file: BinaryIO, kind: str, options: ReadOptions) -> pd.DataFrame:
    try:
        frame = _FORMATS[kind][1](file, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # The libraries raise nearly anything on a damaged file.
        raise InputError(f"The file cannot be read as {kind}: {error}".rstrip(": ")) from error
    refuse_above(MAX_COLUMNS, frame.shape[1], "columns")
    return frame


def _read_arff(file: BinaryIO, options: ReadOptions) -> pd.DataFrame:
    from scipy.io import arff

    with decoded(file, options.encoding or detect_encoding(file)) as text:
        # SciPy stores labels as ASCII.
        content = text.read().encode("ascii", "xmlcharrefreplace").decode()
    if re.search(r"(?m)^\s*\{\s*\d+ ", content):
        raise InputError("This ARFF file has sparse rows, which are not read. Save it as CSV.")
    try:
        rows, meta = arff.loadarff(io.StringIO(content))
    except NotImplementedError as error:
        raise InputError(
            "This ARFF file has a string attribute, which is not read. Save it as CSV."
        ) from error
    columns = {}
    for name in meta.names():
        kind, labels = meta[name]
        cells = rows[name]
        if kind == "nominal":
            levels = pd.Index([label for label in dict.fromkeys(labels) if label != "?"])
            codes = levels.get_indexer(cells.astype(str))
            cells = pd.Categorical.from_codes(codes, levels.map(_unescaped))
        columns[_unescaped(name).strip("'\"")] = cells
    return pd.DataFrame(columns)


def _unescaped(text: str) -> str:
    return re.sub(r"&#(\d+);", lambda match: chr(int(match[1])), text)


def _read_stata(file: BinaryIO, options: ReadOptions) -> pd.DataFrame:
    with pd.read_stata(file, iterator=True, convert_categoricals=False) as reader:
        frame = reader.read()
        sets = reader.value_labels()
        # pandas's own conversion loses the codes of a partly labelled column, and nothing public
        # says which set of labels belongs to which column.
        labels = {n: sets[s] for n, s in zip(frame, reader._lbllist, strict=True) if s in sets}
    return _with_labels(frame, labels, {})


def _read_spss(file: BinaryIO, options: ReadOptions) -> pd.DataFrame:
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(f"SPSS files need pyreadstat. {how_to_install('spss')}") from error
    frame, meta = pyreadstat.read_sav(io.BytesIO(file.read()), encoding=options.encoding)
    return _with_labels(frame, meta.variable_value_labels, meta.variable_measure)


def _read_sas(file: BinaryIO, options: ReadOptions) -> pd.DataFrame:
    return pd.read_sas(file, format="sas7bdat", encoding=options.encoding or "infer")


def _read_xport(file: BinaryIO, options: ReadOptions) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # Of a file that is cut short, it only warns.
        frame = pd.read_sas(file, format="xport", encoding=options.encoding or "utf-8")
    return frame.replace(_XPORT_ZERO, 0.0)


def _with_labels(
    frame: pd.DataFrame, labels: dict[str, dict[Any, str]], measures: dict[str, Any]
) -> pd.DataFrame:
    """Categories in place of codes. A column with codes that have no label stays numbers.

    Labels are a scale if the file says so or, where it does not say, if several columns share them.
    """
    uses = Counter(tuple(names.items()) for names in labels.values())
    changed = {
        name: _labelled(frame[name], names, measures.get(name), uses[tuple(names.items())] > 1)
        for name, names in labels.items()
    }
    return pd.DataFrame({name: changed.get(name, frame[name]) for name in frame})


def _labelled(
    cells: pd.Series, names: dict[Any, str], measure: str | None, is_shared: bool
) -> pd.Series:
    # Among numbers or on a scale, a code labelled "Refused" is a missing cell.
    non_answers = [code for code in names if names[code].strip().lower() in MISSING - {"none"}]
    answers = cells.mask(cells.isin(non_answers))
    codes = sorted(answers.dropna().unique())
    unlabelled = {code: as_text(code) for code in codes if code not in names}
    if not codes or (unlabelled and (measure != "nominal" or 2 * len(unlabelled) >= len(codes))):
        return answers
    names = names | unlabelled
    steps = [c for c in sorted(names) if codes[0] <= c <= codes[-1] and c not in non_answers]
    is_scale = measure == "ordinal" or (measure != "nominal" and is_shared and _are_steps(steps))
    levels = steps if is_scale else sorted(cells.dropna().unique())
    words = pd.CategoricalDtype(list(dict.fromkeys(map(names.get, levels))), ordered=is_scale)
    return (answers if is_scale else cells).map(names).astype(words)


def _are_steps(codes: list[Any]) -> bool:
    is_short = len(codes) <= _LONGEST_SCALE and not isinstance(codes[0], str)
    return is_short and len(set(np.diff(codes))) == 1


_FORMATS: dict[str, tuple[bytes, Reader]] = {
    "ARFF": (rb"(?i)(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*+)*+@relation\b", _read_arff),
    "Stata": (rb"<stata_dta>|[f-s][\x01\x02]\x01", _read_stata),
    "SPSS": (rb"\$FL[23]", _read_spss),
    "SAS": (rb"\0{12}\xc2\xea\x81\x60", _read_sas),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", _read_xport),
}
