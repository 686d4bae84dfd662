"""Run the replicates that a folder lacks, on local cores or a Dask cluster."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from tandemclust._core.errors import FitError, InputError
from tandemclust._core.settings import check_count
from tandemclust.io import csv_text
from tandemclust.io.output import Destination
from tandemclust.io.scheduler import connect
from tandemclust.study._checks import as_list, check_name
from tandemclust.study.folder import OUTPUTS, Key, append_to_journal, claim_folder, read_journal
from tandemclust.study.grid import check_where, matches
from tandemclust.study.methods import Method
from tandemclust.study.page import study_page
from tandemclust.study.progress import show_progress
from tandemclust.study.replicate import Task, run_task
from tandemclust.study.spec import Study, load_study
from tandemclust.study.summary import StudyResults, tabulate


def run_study(
    study: Study | str | Path,
    out: str | Path,
    *,
    replicates: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    methods: Sequence[str] = (),
    skip: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> StudyResults:
    """Run what the folder `out` still lacks of a study, and write its tables and figures there.

    Parameters
    ----------
    study : str, path or Study
        The name of a built-in study, the path of a TOML file, or the result of `load_study`.
    out : str or path
        The output folder. A run resumes from what an earlier one has left there.
    replicates : int, default=None
        How often each cell is run, in place of the number in the file.
    jobs : int, default=None
        The number of local worker processes; by default one for each core.
    scheduler : str, default=None
        The address of a Dask scheduler, to use in place of the local cores.
    methods : sequence of str, default=()
        The names of the only methods to run; by default all.
    skip : sequence of str, default=()
        The names of methods to leave for a later run.
    where : dict, default=None
        Run only the cells with these levels, such as {"n_features": [10, 50]}. The key
        "clusterer" picks among the methods' clusterers.
    progress : bool, default=True
        Whether to show progress on standard error.

    Returns
    -------
    StudyResults
        The results of this and of all earlier runs in the folder.

    Raises
    ------
    InputError
        Before any fit, if the folder holds another study, or a file that no run wrote under the
        name of an output.

    Examples
    --------
    >>> from tandemclust.study import run_study
    >>> only = {"methods": ["TCOV-COV"], "where": {"clusterer": "kmeans"}}
    >>> found = run_study("tandem-ics-tables", "out", replicates=1, jobs=1, progress=False, **only)
    >>> found.n_failed
    0
    """
    study = study if isinstance(study, Study) else load_study(study)
    if replicates is not None:
        check_count("replicates", replicates)
        study = replace(study, replicates=replicates)
    if jobs is not None:
        check_count("jobs", jobs)
    wanted = _wanted(study, _chosen_names(study, as_list(methods), as_list(skip)), where or {})
    folder = Path(out)
    with threadpool_limits(1):
        with connect(scheduler), _workers(jobs, scheduler):
            claim_folder(folder, study)
            Destination(folder, OUTPUTS).check()
            _run(list(_tasks(study, wanted, read_journal(folder))), folder, progress)
        results = tabulate(study, read_journal(folder).values())
        tables = {
            "results.csv": csv_text(results.results),
            "summary.csv": csv_text(results.summary),
            "summary.md": results.to_markdown(),
        }
        # The page refits some methods to draw them, and the tables should not wait on that.
        Destination(folder, tables, ["report.html"]).write(tables)
        Destination(folder, ["report.html"]).write({"report.html": study_page(results)})
    return results


def _chosen_names(study: Study, only: list[str], skipped: list[str]) -> set[str]:
    for name in only + skipped:
        check_name(name, study.method_names, "method")
    return set(only or study.method_names) - set(skipped)


def _wanted(study: Study, names: Collection[str], where: Mapping[str, Any]) -> list[list[Method]]:
    """For each cell, the methods that this run covers."""
    clusterers = dict.fromkeys(one.clusterer for cell in study.cells for one in cell.methods)
    check_where(where, study.grid | {"clusterer": clusterers})
    wanted = [
        [
            method
            for method in cell.methods
            if method.name in names
            and matches({**cell.labels, "clusterer": method.clusterer}, where)
        ]
        for cell in study.cells
    ]
    if not any(wanted):
        raise InputError("The choice of methods and clusterers leaves nothing to run.")
    return wanted


def _tasks(study: Study, wanted: list[list[Method]], done: Collection[Key]) -> Iterator[Task]:
    # Replicate by replicate, so that a run that is stopped early has covered every cell.
    for replicate in range(1, study.replicates + 1):
        for position, cell in enumerate(study.cells):
            pending = tuple(
                method
                for method in wanted[position]
                if replicate <= (method.max_replicates or replicate)
                and (position, replicate, method.name, method.clusterer) not in done
            )
            if pending:
                yield Task(position, replicate, study.seed, cell.source, pending, study.indices)


def _run(tasks: list[Task], folder: Path, progress: bool) -> None:
    if not tasks:
        return
    # Batches would hold finished replicates back from the journal.
    parallel = Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch="3 * n_jobs")
    with show_progress(sum(len(task.methods) for task in tasks), progress) as advance:
        for records in parallel(map(delayed(run_task), tasks)):
            append_to_journal(folder, records)
            advance(len(records), sum(bool(record["error"]) for record in records))


@contextmanager
def _workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Send joblib's tasks to local processes or to Dask, each of which reports a death its way."""
    death: type[Exception]
    if scheduler is None:
        backend = parallel_config("loky", n_jobs=jobs or -1, inner_max_num_threads=1)
        death = BrokenExecutor
    else:
        from distributed import KilledWorker

        backend, death = parallel_config("dask", n_jobs=-1), KilledWorker
    try:
        with backend:
            yield
    except death as error:
        raise FitError(
            "A worker process died, perhaps for lack of memory. The finished replicates are "
            "saved: run again to resume, with fewer jobs if need be."
        ) from error
