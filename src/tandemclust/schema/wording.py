"""Say how each column was taken, and how to overrule it."""

from tandemclust._core.notes import Note, list_names
from tandemclust.schema.columns import Schema
from tandemclust.schema.reasons import LABELS, TEXT

_KIND_NAMES = {
    "count": "counts",
    "ordered": "ordered answers",
    "binary": "yes/no",
    "category": "categories",
}


def notes_on_schema(schema: Schema, unused: list[str]) -> list[Note]:
    """Notes on all that is not a plain measurement. `unused` are categories that were set aside."""
    kinds: dict[str, list[str]] = {words: [] for words in _KIND_NAMES.values()}
    codes: dict[float, list[str]] = {}
    limits = []
    for column in schema.columns:
        if column.kind != "measurement" and not column.nuisance:
            kinds[_KIND_NAMES[column.kind]].append(column.name)
        for code in column.missing_codes:
            codes.setdefault(code, []).append(column.name)
        if column.below or column.above:
            shown = [f"<{x:.15g}" for x in column.below] + [f">{x:.15g}" for x in column.above]
            limits.append(f"{column.name} ({list_names(shown, 3)})")
    notes = [
        Note("column-kinds", f"Taken as {words}: {list_names(names)}.")
        for words, names in kinds.items()
        if names
    ]
    notes += [
        Note(
            "missing-code",
            f"{code:.10g} marks a missing cell in {list_names(names)}. If it is a value, give "
            f"{_type_option(names[0], 'measurement')}.",
        )
        for code, names in sorted(codes.items())
    ]
    if limits:
        notes.append(Note("limits", f"Readings past a limit: {list_names(limits)}."))
    if unused:
        text = (
            f"Not used, as the table has more columns of numbers: {list_names(unused)}. "
            "To use them, give --categories (in Python, use_categories=True)."
        )
        notes.append(Note("categories-set-aside", text))
    return notes


def note_on_subjects(name: str, n_subjects: int) -> Note:
    """That an identifier repeats."""
    text = f"{name} repeats: the rows are taken to come from {n_subjects:,} subjects."
    return Note("repeated-subjects", text)


def nothing_to_use(set_aside: dict[str, str], use_categories: bool | str) -> str:
    """The refusal of a table whose columns are all set aside."""
    if not set_aside:
        return "The table has no column to search."
    found = list_names([f"{name} ({reason})" for name, reason in set_aside.items()])
    worded = [name for name, reason in set_aside.items() if reason in (TEXT, LABELS)]
    if worded and not use_categories:
        advice = (
            "To use categories, leave out --no-categories (in Python, use_categories=False) and "
            "--transpose, which turns only numbers."
        )
    else:
        example = _type_option("NAME", "category")
        advice = f"To use one, give its type, category or measurement: {example}."
    return f"No column holds measurements or categories: {found}. {advice}"


def _type_option(name: str, kind: str) -> str:
    return f'--type "{name}={kind}" (in Python, column_types={{"{name}": "{kind}"}})'
