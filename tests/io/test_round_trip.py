"""Random tables, written in each format, come back with the same records."""

import numpy as np
import pandas as pd
import pytest

from tandemclust import InputError, read_table
from tandemclust.io.folder import open_folder, read_piece

ODD_NAMES = ["größe", "a, b", 'pipe (")', "x;y", "% wet", "# of eggs", "Total", "温度", "2nd try"]
REMARKS = ['5" nail', '"', "wet, cold", "two\nlines", "a;b|c", "# 3", "NA", "=1+1", "Total", "ok"]
TITLES = ["Survey of 2024", "Made by: the night shift", "# exported by the logger"]
NOTES = ["Source: our own survey", "* some values are estimated"]


def random_records(rng):
    """The records, and the names of their columns of numbers."""
    n_rows, n_columns = rng.integers(15, 60), rng.integers(2, 6)
    numbers = rng.normal(rng.uniform(-50, 500, n_columns), 9, (n_rows, n_columns)).round(2)
    numbers[rng.random(numbers.shape) < rng.choice([0, 0.1])] = np.nan
    numbers[rng.choice([0, n_rows - 1, *range(n_rows)], rng.integers(4))] = np.nan
    frame = pd.DataFrame(numbers, columns=rng.choice(ODD_NAMES, n_columns, replace=False))
    measured = list(frame)
    if rng.random() < 0.6:
        style = rng.choice(["P{:03}", "{:04}", "#{}", "plot {}, left"])
        frame.insert(0, "id", [style.format(row) for row in range(n_rows)])
    else:  # Below the last value, a text file or a sheet cannot tell a record from padding.
        frame = frame.loc[: frame.last_valid_index()].copy()
    if rng.random() < 0.5:
        frame["remark"] = pd.Series(rng.choice(REMARKS, len(frame))).where(frame.count(axis=1) > 0)
    return frame, measured


def as_typed(frame, measured, rng):
    """The rows of a sheet with a title, summaries and a note, and how many closing rows it has."""
    summaries = {"Total": frame[measured].sum(), "Overall": frame[measured].mean().round(2)}
    closing = [
        {"id": label, **values} for label, values in summaries.items() if rng.random() < 0.3
    ] + [{frame.columns[0]: note} for note in NOTES if rng.random() < 0.3]
    padding = [None] * (frame.shape[1] - 1)
    titles = [[title, *padding] for title in TITLES if rng.random() < 0.2]
    body = frame.to_numpy().tolist() + [[row.get(name) for name in frame] for row in closing]
    return pd.DataFrame([*titles, list(frame), *body], dtype=object), len(closing)


def assert_same_records(tables, frame, measured):
    np.testing.assert_array_equal(np.vstack([t.measurements for t in tables]), frame[measured])
    assert list(tables[0].measurements) == measured
    carried = pd.concat([table.carried for table in tables]).astype(object).fillna("")
    assert carried.to_dict("list") == frame.drop(columns=measured).fillna("").to_dict("list")


@pytest.mark.parametrize("seed", range(30))
def test_each_format_gives_the_same_records(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame, measured = random_records(rng)
    sheet, n_closing = as_typed(frame, measured, rng)
    sheet.to_csv(
        tmp_path / "t.csv",
        header=False,
        index=False,
        sep=rng.choice([",", ";", "\t"]),
        quoting=int(rng.random() < 0.2),
        lineterminator=rng.choice(["\n", "\r\n"]),
        encoding=str(rng.choice(["utf-8", "utf-8-sig", "utf-16"])),
    )
    options = {"options": {"strings_to_formulas": False}}
    sheet.to_excel(
        tmp_path / "t.xlsx", header=False, index=False, engine="xlsxwriter", engine_kwargs=options
    )
    for name in ("t.csv", "t.xlsx"):
        table = read_table(tmp_path / name)
        assert_same_records([table], frame, measured)
        named = " ".join(note for note in table.notes if note.code == "rows-left-out")
        assert all(str(len(sheet) - row) in named for row in range(n_closing))

    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert_same_records([read_table(source)], frame, measured)

    (tmp_path / "parts").mkdir()
    frame[:12].to_parquet(tmp_path / "parts/1.parquet")
    frame[12:].to_parquet(tmp_path / "parts/2.parquet")
    folder = open_folder(tmp_path / "parts")
    assert_same_records([read_piece(p, folder.roles) for p in folder.pieces], frame, measured)


@pytest.mark.parametrize("seed", range(30))
def test_quotes_that_were_not_escaped_lose_no_record_in_silence(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame, measured = random_records(rng)
    remarks = rng.choice(['"', '6"', '"big', "ok"], len(frame), p=[0.03, 0.03, 0.02, 0.92])
    frame = frame[measured].set_axis(range(len(measured)), axis=1).add_prefix("x")
    frame.insert(rng.integers(len(measured) + 1), "remark", remarks)
    text = frame.to_csv(sep="\t", index=False, quoting=3, quotechar="\x01")
    (tmp_path / "t.tsv").write_text(text)
    opening = [row + 2 for row, remark in enumerate(remarks) if remark.startswith('"')]
    if opening:
        with pytest.raises(InputError, match=f"quote .*row {opening[0]} "):
            read_table(tmp_path / "t.tsv")
    else:
        assert_same_records([read_table(tmp_path / "t.tsv")], frame, list(frame.filter(like="x")))
