"""A folder is read whole or refused."""

import numpy as np
import pandas as pd
import pyarrow.dataset
import pytest

from tandemclust import InputError
from tandemclust.io.folder import open_folder, read_piece

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)).round(3), columns=["a", "b"])


def write(folder, names, method="to_parquet"):
    for name, rows in zip(names, np.array_split(FRAME.index, len(names)), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        getattr(FRAME.loc[rows], method)(folder / name, index=False)


def tables(path):
    folder = open_folder(path)
    return [read_piece(piece, folder.roles) for piece in folder.pieces]


def rows(path):
    return np.vstack([table.measurements for table in tables(path)])


def test_parquet_parts_of_any_name_and_depth_are_read_as_pyarrow_reads_them(tmp_path):
    write(tmp_path / "t", ["000000_0", "a.parquet", "b.parq", "c/d.gz", "e/f.pq"])
    (tmp_path / "t/e").rename(tmp_path / "elsewhere")
    (tmp_path / "t/e").symlink_to(tmp_path / "elsewhere")
    for name in ("_SUCCESS", ".a.parquet.crc"):
        (tmp_path / "t" / name).touch()
    np.testing.assert_array_equal(rows(tmp_path / "t"), FRAME)
    assert pyarrow.dataset.dataset(tmp_path / "t").count_rows() == len(FRAME)
    assert not [note for note in open_folder(tmp_path / "t").first.notes if "Not read" in note]


def test_text_files_with_the_same_header_are_parts_and_the_rest_are_named(tmp_path):
    write(tmp_path, ["a.csv", "b.txt", "c", "d/e.CSV"], "to_csv")
    write(tmp_path, ["_old.csv", "fit/labels.csv", "fit/summary.json"], "to_csv")
    (tmp_path / "README.md").write_text("Made up\n")
    np.testing.assert_array_equal(rows(tmp_path), FRAME)
    (note,) = (note for note in open_folder(tmp_path).first.notes if "Not read" in note)
    assert all(name in note for name in ("README.md", "_old.csv", "labels.csv"))


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"]
)
def test_a_table_with_a_log_of_deleted_files_is_refused(log, tmp_path):
    write(tmp_path, ["a.parquet", log])
    with pytest.raises(InputError, match="whose files include deleted rows"):
        open_folder(tmp_path)


@pytest.mark.parametrize(
    ("target", "message"),
    [("gone", "does not exist"), ("a", "would be read twice"), (".", "would be read twice")],
)
def test_a_link_that_loses_or_repeats_rows_is_refused(target, message, tmp_path):
    write(tmp_path, ["a/1.parquet", "b/1.parquet"])
    (tmp_path / "latest").symlink_to(tmp_path / target)
    with pytest.raises(InputError, match=message):
        open_folder(tmp_path)


def test_rows_left_out_of_a_later_file_are_named_with_it(tmp_path):
    write(tmp_path, ["site=north/1.csv", "site=south/1.csv"], "to_csv")
    with (tmp_path / "site=south/1.csv").open("a") as file:
        file.write("Source: our survey\n")
    last = tables(tmp_path)[-1]
    assert any(note.endswith("1.csv: Row 22 holds a note, not data.") for note in last.notes)
    assert last.carried["site"].tolist() == ["south"] * 20


def test_a_closing_mean_that_spans_pieces_is_not_taken_for_a_record(tmp_path, monkeypatch):
    monkeypatch.setattr("tandemclust.io.pieces.PIECE_BYTES", 200)
    frame = FRAME.add(np.arange(40), axis=0).rename("P{}".format)
    frame.loc["Mean"] = frame.mean()
    frame.to_csv(tmp_path / "t.csv")
    with pytest.raises(InputError, match=r"Row 42 is called 'Mean'.*--footer-rows 1"):
        rows(tmp_path)
