import gzip
import hashlib
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from recaudit.tables import Layout, read_histories

PLAIN = "user_id,item_id\n007,a1\n007,b2\n7,a1\n"
EXPECTED = {"007": ["a1", "b2"], "7": ["a1"]}
BARE = PLAIN.partition("\n")[2]
FRAME = pl.DataFrame({"user_id": ["007", "007", "7"], "item_id": ["a1", "b2", "a1"]})
MANY = "user_id,item_id,note\n" + "1,2,x\n" * 20_000

SAVED_AS = {
    "plain": PLAIN,
    **{f"separator {s!r}": PLAIN.replace(",", s) for s in (";", "\t", "|", "::", " ", ", ", "  ")},
    **{f"bare {s!r}": BARE.replace(",", s) for s in (",", ";", "\t", "|", "::", " ")},
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "bare with a mark": "\ufeff" + BARE,
    "old mac": PLAIN.replace("\n", "\r"),
    "quoted": FRAME.write_csv(quote_style="always"),
    "quoted after spaces": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "title": "Purchases\n\n" + PLAIN,
    "title with separator": "Purchases, March 2024\n" + PLAIN,
    "title with more separators": "Shop, north, March, 2024\n" + PLAIN,
    "title with column names": "Users, items\nMarch\n" + PLAIN,
    "padded title": "Purchases,\n,\n" + PLAIN,
    "title without header": "Purchases in March\n" + BARE,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "empty rows": "\n\n" + PLAIN.replace("\n", "\n\n,\n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "pasted with fences": f"```csv\n{PLAIN}```\n",
    "joined files": PLAIN + PLAIN,
    "other spellings": PLAIN.replace("user_id,item_id", "CustomerID,PRODUCT_ID"),
    "index column": FRAME.to_pandas().to_csv(),
    "a long note": PLAIN.replace("item_id\n007,a1", "item_id,note\n007,a1," + "x" * 200_000),
    "excel text": PLAIN.replace("007", '="007"'),
    "inch marks": 'user_id\titem_id\tname\n007\ta1\t12" disc\n007\tb2\tx\n7\ta1\t12" disc\n',
    "gzip": gzip.compress(PLAIN.encode()),
    "json lines": FRAME.write_ndjson(),
    "json array": FRAME.write_json(),
    "gzipped json lines": gzip.compress(FRAME.write_ndjson().encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_usual_form_gives_the_same_histories(form, file, labelled):
    assert labelled(read_histories(file(SAVED_AS[form]))[0]) == EXPECTED


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.lazy(),
        FRAME.cast(pl.Categorical),
        FRAME.to_arrow(),
        FRAME.to_pandas(),
        FRAME.to_pandas().astype("category"),
        FRAME.to_pandas().set_index("user_id"),
        pd.DataFrame({"user_id": ["007", "007", 7, None], "item_id": ["a1", "b2", "a1", "c"]}),
    ],
)
def test_frames(frame, labelled):
    assert labelled(read_histories(frame)[0]) == EXPECTED


def test_a_frames_fingerprint_follows_its_content():
    digests = [read_histories(frame)[1].sha256 for frame in (FRAME, FRAME.clone(), FRAME.head(2))]
    assert digests[0] == digests[1] != digests[2]


def test_a_source_names_and_fingerprints_the_file_as_stored(file):
    content = gzip.compress(f"{PLAIN},x\n8,\n".encode())
    source = read_histories(file(content, "odd [1].csv.gz"))[1]
    assert (source.name, source.rows) == ("odd [1].csv.gz", 5)
    assert source.sha256 == hashlib.sha256(content).hexdigest()
    assert source.skipped == {"rows without a user": 1, "rows without an item": 1}


def test_a_workbook_with_a_cover_sheet_a_title_and_typed_cells(tmp_path, labelled):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet().write(0, 0, "Read me first")
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Purchases, March")
        sheet.write_row(2, 0, ["user_id", "item_id", "date"])
        sheet.write_row(3, 0, ["007", 17850, datetime(1970, 3, 2)])
        sheet.write_row(4, 0, ["007", 4710199010372, datetime(1970, 1, 3)])
    histories = read_histories(tmp_path / "book.xlsx")[0]
    assert labelled(histories) == {"007": ["4710199010372", "17850"]}
    assert histories.times[:, 0].tolist() == [2 * 86400]


def test_a_workbook_number_beyond_fifteen_digits_is_refused(tmp_path, refusal):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user_id", "item_id"])
        sheet.write_row(1, 0, [1234567890123456789, 1])
    assert "lost digits" in refusal(read_histories, tmp_path / "book.xlsx")


def test_spark_folders_partitions_and_globs(tmp_path, file, labelled):
    for (item,), part in FRAME.group_by("item_id"):
        file(b"crc", f"out/item_id={item}/.part-0.parquet.crc")
        part.drop("item_id").write_parquet(tmp_path / f"out/item_id={item}/part-0.parquet")
        file(part.write_csv(), f"text/{item}.csv")
    file("", "out/_SUCCESS"), file("junk", "out/_temporary/0"), file("", "text/empty.csv")
    for path in ("out", "out/*/*.parquet", "text", "text/*.csv"):
        assert labelled(read_histories(tmp_path / path)[0]) == EXPECTED


def test_a_folder_of_different_tables_is_refused(tmp_path, file, refusal):
    file(PLAIN, "a.csv"), file("user_id,is_member\n1,1\n", "b.csv")
    assert "b.csv has columns" in refusal(read_histories, tmp_path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(encoding, file, labelled, refusal):
    path = file("user_id,item_id\nzoë,café\n".encode(encoding))
    assert "--encoding" in refusal(read_histories, path)
    assert labelled(read_histories(path, Layout(encoding=encoding))[0]) == {"zoë": ["café"]}
    assert "unknown --encoding" in refusal(read_histories, path, Layout(encoding="nonsense"))


BAD = {
    "empty": ("", "is empty"),
    "blank": ("\n \n", "is empty"),
    "header only": ("user_id,item_id\n", "no rows"),
    "no users": ("user_id,item_id\n,1\n", "only rows without a user"),
    "no item column": ("user_id,thing\n1,2\n", "'thing'; name it with --item-column"),
    "unknown header": ("who,what\n1,2\n3,4\n", "'who', 'what'; name it with --user-column"),
    "date first": ("2000-11-01;046855;4710085\n", "--user-column column_2"),
    "two user columns": ("userId,CustomerID,item_id\n1,2,3\n", "'userId', 'CustomerID' could"),
    "a name twice": ("user_id,item_id,item_id\n1,2,3\n", "could each be the item_id"),
    "long row": ("user_id,item_id\n1,2\n1,2,3\n", "line 3 has 3 fields"),
    "late long row": (MANY + "1,2,3,4\n", "more fields"),
    "late bad byte": (MANY.encode() + b"1,caf\xe9,x\n", "--encoding"),
    "open quote": ('user_id,item_id\n1,"2\n3,4\n5,6\n', "quotation mark"),
    "late open quote": (MANY + '1,2,"x\n3,4,y\n5,6,z\n', "quotation mark"),
    "cut gzip": (gzip.compress(MANY.encode())[:-20], "damaged"),
    "cut parquet": (b"PAR1" + bytes(100), "damaged"),
    "cut workbook": (b"PK\x03\x04" + bytes(100), "damaged workbook"),
    "cut json": ('{"user_id": 1, "item_id": 2}\n{"user_id": 1, "it', "JSON"),
    "deep json": ('{"user_id": 1}\n{"a": ' + "[" * 50_000 + "]" * 50_000 + "}\n", "nested"),
    "endless line": ("x" * (9 << 20), "line of over 4 MiB"),
    "gzip bomb": (gzip.compress(bytes(1 << 20)) * 100, "expands"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_file_gets_its_cause(fault, file, refusal):
    content, cause = BAD[fault]
    assert cause in refusal(read_histories, file(content))


def test_missing_files(tmp_path, refusal):
    assert "no such file" in refusal(read_histories, tmp_path / "absent.csv")
    assert "no data files" in refusal(read_histories, tmp_path)


def test_named_columns_apply_where_they_exist(file, labelled, refusal):
    layout = Layout(user_column="who", item_column="what")
    named = file("user_id,who,what\nx,1,2\n", "named.csv")
    assert labelled(read_histories(named, layout)[0]) == {"1": ["2"]}
    assert "no column 'who'" in refusal(read_histories, file(PLAIN), layout)
    assert labelled(read_histories(file(PLAIN), layout, strict=False)[0]) == EXPECTED


def test_a_value_that_is_also_a_column_name_is_not_a_header(file, labelled):
    histories = read_histories(file("u1,pen\nu2,book\nu3,ink\n"))[0]
    assert labelled(histories) == {"u1": ["pen"], "u2": ["book"], "u3": ["ink"]}


@pytest.mark.parametrize("native", ["ml-100k/u.data", "lastfm/user_artists.dat"])
def test_native_files_equal_their_parquet_copies(native, data_dir, labelled):
    path = data_dir / native
    copy = path.with_name("interactions.parquet")
    assert labelled(read_histories(path)[0]) == labelled(read_histories(copy)[0])


def test_native_ta_feng_equals_its_parquet_copy(data_dir, labelled):
    native = read_histories(data_dir / "ta-feng/ta_feng_all_months_merged.head2000.csv")[0]
    copy = pl.read_parquet(data_dir / "ta-feng/interactions.parquet", n_rows=2000)
    assert labelled(native) == labelled(read_histories(copy)[0])
