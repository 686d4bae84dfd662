"""Convert a model file of format version 1, from releases up to 0.2.0, to version 2.

This maps JSON to JSON and uses none of the package's classes, so it never has to change.
"""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np

Json = Any
_RECORDS = {
    "auto.Candidate": "candidate",
    "auto.ColumnLogs": "logs",
    "auto.Evidence": "evidence",
    "auto.Split": "split",
    "cluster.Mixture": "mixture",
    "cluster.MixtureCandidate": "mixture-candidate",
}
_KEPT_ATTRIBUTES = ("labels_", "outliers_", "reducer_", "clusterer_")


def convert(document: Mapping[str, Json]) -> dict[str, Json]:
    """The sections of version 2."""
    old, converter = document["model"], _Converter()
    predictor = diagnostics = None
    if old["class"] in ("auto.AutoTandem", "tandem.TandemClustering"):
        predictor, diagnostics = converter.whole_model(old)
        old = old | {"fitted": {k: v for k, v in old["fitted"].items() if k in _KEPT_ATTRIBUTES}}
    return {
        "reading": document["reading"],
        "predictor": predictor,
        "diagnostics": diagnostics,
        "estimator": converter.value(old),
        "arrays": converter.arrays,
    }


class _Converter:
    def __init__(self) -> None:
        self.arrays: list[str] = []

    def value(self, old: Json) -> Json:
        match old:
            case list():
                return list(map(self.value, old))
            case {"array": data, **layout}:
                self.arrays.append(data)
                return {"$array": len(self.arrays) - 1, **layout}
            case {"class": name, "parameters": parameters} if name in _RECORDS:
                return {"$kind": _RECORDS[name], **self._values(parameters)}
            case {"class": name, "parameters": parameters, "fitted": fitted}:
                return {
                    "$estimator": name.partition(".")[2],
                    "parameters": self._values(parameters),
                    "attributes": self._values(fitted),
                }
            case dict():
                ((tag, content),) = old.items()
                tag = {"dict": "pairs", "strings": "objects"}.get(tag, tag)
                return {f"${tag}": self.value(content)}
        return old

    def whole_model(self, old: Json) -> tuple[Json, Json]:
        settings, fitted = old["parameters"], old["fitted"]
        numbered = {"strings": [f"x{at}" for at in range(fitted["n_features_in_"])]}
        names = fitted.get("feature_names_in_", numbered)["strings"]
        filling = self._filling(fitted["imputer_"]["parameters"])
        diagnostics = {
            "method": _written(old),
            "asked": settings["n_clusters"] != "auto",
            "notes": [{"$note": "version-1", "text": text} for text in fitted["notes_"]],
            "columns_used": None,
        }
        if old["class"] == "auto.AutoTandem":
            rung, rule = self._default(fitted, filling)
            diagnostics["columns_used"] = [names[at] for at in _numbers(fitted["columns_"])]
            diagnostics["decision"] = self._decision(fitted, diagnostics["asked"])
        else:
            rung, rule = self._recipe(fitted, filling)
            diagnostics |= self._recipe_diagnostics(settings, fitted, names)
        ellipsoids = fitted["outlier_rule_"]["parameters"]
        judged = self._array(np.arange(ellipsoids["scale"]["shape"][0]))
        predictor = {
            "schema": {
                "columns": [{"name": name, "kind": "measurement"} for name in names],
                "set_aside": self.value(fitted["set_aside_"]),
                "named": "feature_names_in_" in fitted,
            },
            "steps": [],
            "columns": None,
            "filling": filling,
            "rungs": [rung],
            "n_clusters": fitted["n_clusters_"],
            "outlier_rule": _of("outlier-rule", columns=judged, **self._values(ellipsoids), **rule),
            "group_names": [],
        }
        return predictor, diagnostics

    def _filling(self, imputer: Json) -> list[Json]:
        """A step for each band of adjacent columns."""
        mean, scale, steps, start = _numbers(imputer["mean"]), _numbers(imputer["scale"]), [], 0
        for precision in imputer["precisions"]["tuple"]:
            band = np.arange(start, start := start + precision["shape"][0])
            arrays = {"columns": band, "mean": mean[band], "scale": scale[band]}
            content = {key: self._array(array) for key, array in arrays.items()}
            steps.append(_of("gaussian-filling", **content, precision=self.value(precision)))
        return steps

    def _default(self, fitted: Json, filling: list[Json]) -> tuple[Json, Json]:
        reading = [self._columns(fitted["columns_"]), self.value(fitted["logs_"])]
        location = _numbers(fitted["location_"])
        steps, picture = (
            [*filling, *reading, self._linear(location, _numbers(fitted[key]))]
            for key in ("axes_", "weights_")
        )
        rung = self._rung(steps, self.value(fitted["mixture_"]), fitted["n_clusters_"], picture)
        if fitted["observed_cells_"]:
            cells = dict(fitted["observed_cells_"]["parameters"])
            scaled = [*reading, self._linear(location, 1 / _numbers(cells.pop("scale")))]
            rung["observed_cells"] = _of("observed-cells", steps=scaled, **self._values(cells))
        return rung, {"steps": reading}

    def _decision(self, fitted: Json, asked: bool) -> Json:
        count, supported = fitted["n_clusters_"], fitted["evidence_"]["parameters"]["supported"]
        if count == 1:
            headline = "1 group, as asked" if asked else "No groups found"
        elif asked:
            outcome = "and the data agree" if supported else "but not clearly apart"
            headline = f"{count} groups as asked, {outcome}"
        else:
            headline = (
                f"{count} groups found" if supported else f"{count} groups, not clearly apart"
            )
        return _of(
            "decision",
            grade="clear" if count > 1 and supported else "none",
            suggested_k=count,
            rival_k=None,
            reason="version-1",
            headline=headline,
            verdict=fitted["verdict_"],
            evidence=self.value(fitted["evidence_"]),
            candidates=self.value(fitted["candidates_"]),
            explanation=fitted["explanation_"],
        )

    def _recipe(self, fitted: Json, filling: list[Json]) -> tuple[Json, Json]:
        steps, count = list(filling), fitted["n_clusters_"]
        if fitted["mean_"]:
            steps.append(self._linear(_numbers(fitted["mean_"]), _reciprocal(fitted["scale_"])))
        if fitted["reducer_"]:
            steps.append(self._projection(fitted["reducer_"]["fitted"]))
        # The package's own clusterers, the only ones in a file, numbered their groups by size.
        clusterer, least = fitted["clusterer_"]["fitted"], None
        if "mixture_" in clusterer:
            mixture = clusterer["mixture_"]
            if "whitener_" in clusterer:
                last = self._linear(*(_numbers(clusterer[k]) for k in ("location_", "whitener_")))
            else:
                last = self._columns(clusterer["columns_used_"])
            own = rung = self._rung([*steps, last], self.value(mixture), count, steps)
            if (noise := mixture["parameters"]["noise_log_density"]) is not None:
                least = float(np.log(mixture["parameters"]["noise_weight"]) + noise)
        else:
            inner = [self._projection(clusterer)] if "components_" in clusterer else []
            centres = _of(
                "prototypes", points=self.value(clusterer["cluster_centers_"]), variance=1
            )
            own = self._rung([*steps, *inner], centres, count, [])
            odds = _of(
                "borrowed-odds",
                assigner=self._rung(inner, centres, count, []),
                odds=self.value(fitted["grouping_"]["parameters"]["spheres"]),
            )
            rung = self._rung(steps, odds, count, steps)
            if "cutoff_" in clusterer:
                least = -0.5 * float(clusterer["cutoff_"]) * (1 + 1e-9)
        trimming = None if least is None else _of("trimming", rung=own, least=least)
        return rung, {"steps": [], "trimming": trimming}

    def _recipe_diagnostics(self, settings: Json, fitted: Json, names: list[str]) -> Json:
        found = {
            "index": settings["index"] if fitted["index_scores_"]["dict"] else None,
            "index_scores": self.value(fitted["index_scores_"]),
            "axes": names,
        }
        if not fitted["reducer_"]:
            return found
        name, reducer = fitted["reducer_"]["class"].partition(".")[2], fitted["reducer_"]["fitted"]
        if "selected_" not in reducer:
            return found | {"axes": [f"{name.lower()}{j}" for j in range(fitted["n_components_"])]}
        ics, kept = name == "ICS", _numbers(reducer["selected_"]).tolist()
        values = _numbers(reducer["kurtosis_" if ics else "eigenvalues_"]).tolist()
        rule = str(fitted["reducer_"]["parameters"].get("select"))
        return found | {
            "axes": [f"{'IC' if ics else 'PC'}{j + 1}" for j in kept],
            "spectrum": _of(
                "spectrum", measure="kurtosis" if ics else "variance", values=values, kept=kept
            ),
            "supervised": "discriminatory" in rule.lower(),
        }

    def _projection(self, part: Json) -> Json:
        if "weights_" in part:
            return self._linear(_numbers(part["location_"]), _numbers(part["weights_"]))
        components = _numbers(part["components_"])
        if "location_" in part:
            return self._linear(_numbers(part["location_"]), components.T)
        return self._linear(_numbers(part["mean_"]), (components * _reciprocal(part["scale_"])).T)

    def _rung(self, steps: list[Json], components: Json, count: int, picture: list[Json]) -> Json:
        groups = self._array(np.arange(count))
        return _of("rung", steps=steps, components=components, groups=groups, picture=picture)

    def _linear(self, location: Any, matrix: Any) -> Json:
        return _of("linear", location=self._array(location), matrix=self._array(matrix))

    def _columns(self, old: Json) -> Json:
        return _of("columns", columns=self.value(old))

    def _array(self, array: Any) -> Json:
        dtype = array.dtype.newbyteorder("<")
        data = base64.b64encode(array.astype(dtype).tobytes()).decode()
        layout = {"dtype": dtype.str, "shape": list(array.shape), "order": "C"}
        return self.value({"array": data, **layout})

    def _values(self, old: Mapping[str, Json]) -> dict[str, Json]:
        return {key: self.value(item) for key, item in old.items()}


def _of(kind: str, **content: Json) -> dict[str, Json]:
    return {"$kind": kind, **content}


def _numbers(old: Json) -> Any:
    flat = np.frombuffer(base64.b64decode(old["array"], validate=True), dtype=old["dtype"])
    return flat.reshape(old["shape"], order=old["order"])


def _reciprocal(old: Json) -> Any:
    scale = _numbers(old)
    return np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)


def _written(old: Json) -> str:
    """An estimator with its settings, as in Python."""
    if not isinstance(old, dict):
        return repr(old)
    if "class" not in old:
        return "..."
    settings = ", ".join(f"{key}={_written(item)}" for key, item in old["parameters"].items())
    return f"{old['class'].partition('.')[2]}({settings})"
