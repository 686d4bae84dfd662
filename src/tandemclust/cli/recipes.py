"""What each method name stands for, for `cluster` and `compare` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import tandemclust
from tandemclust._core.errors import InputError
from tandemclust._core.parts import PARTS, resolve
from tandemclust.tandem.recipe import Recipe

if TYPE_CHECKING:
    from tandemclust.model.result import Result
    from tandemclust.schema.dataset import Dataset

METHODS = ("auto", *PARTS["reducer"], "none")
_VARIANCE_SHARE = 0.7
_PARTS_OF_A_RECIPE = ("scatters", "select", "components", "clusterer", "index")


@dataclass(frozen=True)
class CommandFit:
    """A result, and either the `estimator` of its recipe or the `settings` of the default."""

    result: "Result"
    estimator: Any = None
    settings: Mapping[str, Any] | None = None

    def model_text(self, reading: Mapping[str, Any], **attributes: Any) -> str:
        """The model file. `attributes` are the default's `labels_` and `outliers_`, if known."""
        from tandemclust.io.models import model_text, result_text

        if self.settings is None:
            return model_text(self.estimator, reading)
        return result_text(self.result, self.settings, reading, **attributes)


@dataclass(frozen=True)
class MethodOptions:
    """A method and its options as the command line names them. None leaves one to the method."""

    n_clusters: int | None = None
    method: str | None = None
    scatters: str | None = None
    select: str | None = None
    components: int | float | str | None = None
    clusterer: str | None = None
    index: str | None = None
    effort: int | None = None
    max_clusters: int | None = None
    rows: str | None = None
    seed: int = 0

    def recipe(self) -> Recipe | None:
        """The recipe, or None for the default. An option that would not be obeyed is an error."""
        method = self.method or self._implied_method()
        if self.n_clusters is not None:
            self._refuse(("index", "max_clusters"), "when -k is given")
        if method == "auto":
            self._refuse(_PARTS_OF_A_RECIPE, "with --method auto, which chooses for itself")
            return None
        reducer, settings = self._reducer(method), self._given("clusterer", "index", "max_clusters")
        if isinstance(reducer, tandemclust.ClusterPursuit):
            reducer.set_params(**self._given("effort"))
            # k-means would undo the small groups that the search has found.
            settings.setdefault("clusterer", "pursuit")
        else:
            self._refuse(("effort",), "except with --method auto or pursuit")
        if self.clusterer:
            resolve("clusterer", self.clusterer)  # A wrong name is refused before the file is read.
        return Recipe(self.n_clusters or "auto", reducer, standardize=reducer is None, **settings)

    def needs_known_groups(self) -> bool:
        """Whether the reducer chooses its components by the column of --truth."""
        if (recipe := self.recipe()) is None:
            return False
        from tandemclust.tandem.parts import uses_known_groups

        return uses_known_groups(recipe.reducer)

    def fit(self, dataset: "Dataset", known: Any = None) -> CommandFit:
        """Fit the method. Only a recipe needs scikit-learn."""
        nuisances = [column.name for column in dataset.schema.columns if column.nuisance]
        adjust = nuisances if len(nuisances) > 1 else next(iter(nuisances), None)
        shared = {"adjust": adjust, "random_state": self.seed}
        if (recipe := self.recipe()) is not None:
            estimator = tandemclust.TandemClustering(**recipe.settings(), rows=self.rows, **shared)
            return CommandFit(estimator.fit(dataset, known).result_, estimator)
        from tandemclust.auto.fit import Settings, fit_default

        given = self._given("n_clusters", "effort", "max_clusters", "rows")
        result = fit_default(dataset, Settings(**given, seed=self.seed))
        return CommandFit(result, settings=given | shared)

    def _implied_method(self) -> str:
        if self.scatters or self.select:
            return "ics"
        if self.components is not None:
            raise InputError("--components needs a --method, such as ics or pca.")
        return "none" if self.clusterer or self.index else "auto"

    def _reducer(self, method: str) -> Any:
        reducer = None if method == "none" else self._resolve(method)
        if not isinstance(reducer, tandemclust.ICS):
            self._refuse(("scatters", "select"), "except with --method ics")
        if reducer is None or "n_components" not in reducer.get_params():
            self._refuse(("components",), f"with --method {method}")
            return reducer
        settings = {} if self.components is None else {"n_components": self.components}
        if isinstance(reducer, tandemclust.CorrelationPCA):
            settings.setdefault("n_components", reducer.n_components or _VARIANCE_SHARE)
        elif not isinstance(self.components, int | None):
            raise InputError(f"--components must be a count with --method {method}.")
        if isinstance(reducer, tandemclust.ICS):
            settings["select"] = self.select or reducer.select or "normality"
            resolve("rule", settings["select"])
            settings |= _scatter_pair(self.scatters) if self.scatters else {}
        return reducer.set_params(**settings)

    def _resolve(self, method: str) -> Any:
        try:
            return resolve("reducer", method)
        except InputError as error:
            message = (
                str(error).replace("reducer", "method").replace("from: ", "from: auto, none, ")
            )
            if method in PARTS["clusterer"]:
                message += f" To run that clusterer alone, give --clusterer {method}."
            raise InputError(message) from error

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def _refuse(self, names: tuple[str, ...], when: str) -> None:
        for name in self._given(*names):
            raise InputError(f"--{name.replace('_', '-')} has no effect {when}.")


def comparison(n_clusters: int, seed: int) -> list[tuple[str, MethodOptions]]:
    """The rows of `compare`: the ICS thesis's Table 4 with its settings, then newer methods."""
    base = MethodOptions(n_clusters, seed=seed)
    most = max(n_clusters - 1, 1)
    thesis_rule = "normality(level=0.01)"
    reducers = {
        "No reduction": replace(base, method="none"),
        "PCA": replace(
            base, method=f"pca(max_components={most}, whiten=true)", components="kaiser"
        ),
        "ICS COV-COV4": replace(base, scatters="cov,cov4", select=thesis_rule),
        "ICS MCD-COV": replace(base, scatters="rmcd(starts=deterministic),cov", select=thesis_rule),
        "Reduced k-means": replace(base, method="reduced-kmeans"),
        "Biweight PCA": replace(base, method="biweight-pca"),
        "ICS TCOV-COV": replace(base, scatters="tcov,cov", select="median"),
        "Pursuit": replace(base, method="pursuit"),
    }
    rows = [
        (name, replace(options, clusterer=clusterer))
        for name, options in reducers.items()
        for clusterer in ("kmeans", "em")
    ]
    return [*rows, ("Automatic (default)", base)]


def _scatter_pair(text: str) -> dict[str, str]:
    """The two scatters of "mcd(alpha=0.75, reweight=true),cov"."""
    commas = [
        at
        for at, character in enumerate(text)
        if character == "," and text.count("(", 0, at) == text.count(")", 0, at)
    ]
    if len(commas) != 1:
        raise InputError(f'--scatters needs two scatters, such as "mcd,cov", not {text!r}.')
    pair = {"scatter1": text[: commas[0]].strip(), "scatter2": text[commas[0] + 1 :].strip()}
    for scatter in pair.values():
        resolve("scatter", scatter)
    return pair
