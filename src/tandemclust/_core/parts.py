"""The one table of part names that the API, the command line and study files share."""

import ast
import re
from importlib import import_module
from typing import Any, Literal

from tandemclust._core.errors import InputError

PartKind = Literal["scatter", "rule", "reducer", "clusterer"]

# Each name stands for a class in the package and the settings that differ from its defaults.
PARTS: dict[PartKind, dict[str, tuple[str, dict[str, Any]]]] = {
    "scatter": {
        "cov": ("scatter.Cov", {}),
        "cov4": ("scatter.Cov4", {}),
        "covw": ("scatter.CovW", {}),
        "covaxis": ("scatter.CovAxis", {}),
        "tcov": ("scatter.TCov", {}),
        "scov": ("scatter.SCov", {}),
        "ucov": ("scatter.UCov", {}),
        "lcov": ("scatter.LCov", {}),
        "mcd": ("scatter.MCD", {}),
        "rmcd": ("scatter.MCD", {"reweight": True}),
        "t": ("scatter.StudentT", {}),
        "cauchy": ("scatter.StudentT", {"df": 1}),
        "biweight": ("scatter.Biweight", {}),
    },
    "rule": {
        "normality": ("reduce.NormalityRule", {}),
        "median": ("reduce.MedianRule", {}),
        "variance": ("reduce.VarianceRule", {}),
        "discriminatory": ("reduce.DiscriminatoryRule", {}),
        "unimodality": ("reduce.UnimodalityRule", {}),
    },
    "reducer": {
        "ics": ("reduce.ICS", {}),
        "pca": ("reduce.CorrelationPCA", {}),
        "famd": ("reduce.FAMD", {}),
        "mca": ("reduce.FAMD", {}),
        "biweight-pca": ("reduce.CorrelationPCA", {"correlation": "biweight"}),
        "pursuit": ("reduce.ClusterPursuit", {}),
        "spectral": ("reduce.SpectralReducer", {}),
        "reduced-kmeans": ("cluster.ReducedKMeans", {}),
        "factorial-kmeans": ("cluster.FactorialKMeans", {}),
    },
    "clusterer": {
        "kmeans": ("cluster.KMeansClustering", {}),
        "em": ("cluster.MixtureClustering", {}),
        "latent-class": ("cluster.LatentClass", {}),
        "trimmed-kmeans": ("cluster.TrimmedKMeans", {}),
        "spanning-tree": ("cluster.SpanningTreeClustering", {}),
        "sparse-kmeans": ("cluster.SparseKMeans", {}),
        "kmedoids": ("cluster.KMedoids", {}),
        "reduced-kmeans": ("cluster.ReducedKMeans", {}),
        "factorial-kmeans": ("cluster.FactorialKMeans", {}),
        "pursuit": ("reduce.ClusterPursuit", {}),
    },
}


def resolve(kind: PartKind, part: Any) -> Any:
    """A new, unfitted part from an object, a name, or a call such as "mcd(alpha=0.75)".

    The text is parsed and never run. A name or call among its arguments stays text, for the part
    that receives it to resolve.
    """
    if not isinstance(part, str):
        from sklearn.base import clone

        return clone(part, safe=False)
    name, bracket, rest = part.strip().partition("(")
    factory, presets = _look_up(kind, name.strip().lower().replace("_", "-"))
    try:
        positional, named = _arguments(rest) if bracket else ([], {})
        return factory(*positional, **(presets | named))
    except (SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read the {kind} {part!r}: {error}.") from error


def offer(part: Any, **settings: Any) -> Any:
    """Give a part each of the settings that it has and leaves at None, such as a seed.

    A setting that it does not have is offered to the parts inside it, such as a pipeline's steps.
    """
    own = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    if passed_on := {name: value for name, value in settings.items() if name not in own}:
        for inner in inner_parts(part):
            offer(inner, **passed_on)
    unset = {name: value for name, value in settings.items() if own.get(name, ...) is None}
    return part.set_params(**unset) if unset else part


def inner_parts(part: Any) -> list[Any]:
    """The estimators directly inside a part, in their order."""
    settings = part.get_params() if hasattr(part, "get_params") else {}
    return [v for name, v in settings.items() if "__" not in name and hasattr(v, "get_params")]


def _look_up(kind: PartKind, name: str) -> tuple[Any, dict[str, Any]]:
    if name in PARTS[kind]:
        path, presets = PARTS[kind][name]
        module, class_name = path.split(".")
        return getattr(import_module(f"tandemclust.{module}"), class_name), presets
    from importlib.metadata import entry_points

    plug_ins = entry_points(group=f"tandemclust.{kind}")
    if name in plug_ins.names:
        return plug_ins[name].load(), {}
    known = ", ".join([*PARTS[kind], *sorted(plug_ins.names)])
    raise InputError(f"There is no {kind} named {name!r}. Choose from: {known}.")


def _arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    source = "part(" + re.sub(r"(?<=[A-Za-z])-(?=[A-Za-z])", "_", text)
    call = ast.parse(source, mode="eval").body
    if not isinstance(call, ast.Call):
        raise ValueError("write it as name(setting=value, ...)")
    return list(map(_value, call.args)), {str(key.arg): _value(key.value) for key in call.keywords}


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.List | ast.Tuple):
        return tuple(map(_value, node.elts))
    if isinstance(node, ast.Name | ast.Call):
        text = ast.unparse(node)
        return {"true": True, "false": False}.get(text, text)
    return ast.literal_eval(node)
