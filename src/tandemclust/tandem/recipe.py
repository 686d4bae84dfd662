"""The one specification of a method, for `TandemClustering`, the commands and studies."""

from dataclasses import dataclass, fields
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count

INDEX_NAMES = ("calinski-harabasz", "silhouette", "bic")


@dataclass(frozen=True)
class Recipe:
    """A reducer, then a clusterer. The fields mean what they do for `TandemClustering`."""

    n_clusters: int | str = 2
    reducer: Any = None
    clusterer: Any = "kmeans"
    index: str = "calinski-harabasz"
    max_clusters: int = 10
    standardize: bool = False

    def settings(self) -> dict[str, Any]:
        """The arguments of the `TandemClustering` that runs it."""
        return {field.name: getattr(self, field.name) for field in fields(Recipe)}

    def given_count(self) -> int | None:
        """The number of groups, or None if it is to be chosen. Wrong settings are refused."""
        if self.index not in INDEX_NAMES:
            raise InputError(f"index must be one of {', '.join(INDEX_NAMES)}, not {self.index!r}.")
        if self.n_clusters != "auto":
            return check_count('n_clusters, if not "auto",', self.n_clusters)
        check_count("max_clusters", self.max_clusters, least=2)
        return None
