import io
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest

from recaudit.errors import InputError, RecauditError
from recaudit.experiments import public_sets
from recaudit.experiments.datasets import load_datasets
from recaudit.experiments.public_sets import PUBLIC_SETS

# Six users take the items in descending order; the seventh has too few for MovieLens.
ROWS = [(user, item, 30 - item) for user in range(1, 7) for item in range(1, 22)]
ROWS += [(7, item, 30 - item) for item in range(1, 7)]
NATIVE = {
    "ml-1m": "".join(f"{u}::{i}::5::{978300000 + t}\n" for u, i, t in ROWS),
    "ml-100k": "".join(f"{u}\t{i}\t5\t{978300000 + t}\n" for u, i, t in ROWS),
    "beauty": "".join(f"A{u},0{i},5.0,{1369699200 + t}\n" for u, i, t in ROWS),
    "ta-feng": '\ufeff"TRANSACTION_DT","CUSTOMER_ID","AGE_GROUP","PRODUCT_ID"\r\n'
    + "".join(f'"1/{t}/2001","0{u}","","0{i}"\r\n' for u, i, t in ROWS),
    "lastfm": "userID\tartistID\tweight\r\n" + "".join(f"{u}\t{i}\t{t}\r\n" for u, i, t in ROWS),
}


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Stands in for the makers' sites, so that no test can reach them."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests += 1
            self.send_response(site.status)
            self.send_header("Content-Length", str(len(site.body) + site.withheld))
            self.end_headers()
            self.wfile.write(site.body)

    site = HTTPServer(("127.0.0.1", 0), Handler)
    site.requests, site.status, site.body, site.withheld = 0, 200, b"", 0
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, known in PUBLIC_SETS.items():
        url = f"http://127.0.0.1:{site.server_port}/{known.url.rpartition('/')[2]}"
        monkeypatch.setitem(PUBLIC_SETS, name, replace(known, url=url, rows=len(ROWS)))
    threading.Thread(target=site.serve_forever, args=[0.01]).start()
    yield site
    site.shutdown()
    site.server_close()


def zipped(name, text):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return body.getvalue()


def load(name, folder, cache=None):
    return load_datasets([name], data_dir=folder, cache_dir=cache or folder)[name]


@pytest.mark.parametrize(
    ("name", "users", "first_item"),
    [
        ("ml-1m", 6, "21"),
        ("ml-100k", 6, "21"),
        ("beauty", 7, "021"),
        ("ta-feng", 7, "021"),
        ("lastfm", 7, "1"),
    ],
)
def test_reads_the_makers_file(name, users, first_item, tmp_path):
    (tmp_path / PUBLIC_SETS[name].file).write_bytes(NATIVE[name].encode())
    histories = load(name, tmp_path).histories
    assert (len(histories.users), len(histories.items)) == (users, 21)
    assert histories.items.labels[int(histories.lists[0][0])] == first_item
    assert histories.ordered == (name != "lastfm")


def test_reads_ta_fengs_monthly_files(tmp_path):
    lines = [f"2000-11-{t:02} 00:00:00;0{u}  ;D ;E ;110411;0{i};3;51;57\n" for u, i, t in ROWS]
    for part, month in enumerate(["D11", "D12", "D01", "D02"]):
        (tmp_path / month).write_bytes(b"\xa5\xe6;\xa9\xf6\n" + "".join(lines[part::4]).encode())
    monthly = load("ta-feng", tmp_path).histories.history_frame()
    (tmp_path / PUBLIC_SETS["ta-feng"].file).write_bytes(NATIVE["ta-feng"].encode())
    assert monthly.equals(load("ta-feng", tmp_path).histories.history_frame())


def test_reads_the_start_of_ta_fengs_real_file(data_dir):
    start = data_dir / "ta-feng" / "ta_feng_all_months_merged.head2000.csv"
    frame = PUBLIC_SETS["ta-feng"].read(start)
    whole = pl.read_parquet(data_dir / "ta-feng" / "interactions.parquet", columns=frame.columns)
    assert frame.equals(whole.head(2000))


@pytest.mark.parametrize(("name", "items"), [("beauty", 22), ("ta-feng", 21)])
def test_only_beautys_parquet_counts_as_filtered(name, items, tmp_path):
    (tmp_path / name).mkdir()
    frame = pl.DataFrame([*ROWS, (1, 99, 0)], ["user_id", "item_id", "timestamp"], orient="row")
    frame.write_parquet(tmp_path / name / "interactions.parquet")
    dataset = load(name, tmp_path)
    assert len(dataset.histories.items) == items
    assert dataset.source.skipped.get("items dropped by the filter", 0) == 22 - items


@pytest.mark.parametrize("name", ["ml-1m", "beauty"])
def test_downloads_once(name, server, tmp_path):
    archive = zipped("ml-1m/ratings.dat", NATIVE[name])
    server.body = archive if name == "ml-1m" else NATIVE[name].encode()
    for _ in range(2):
        assert len(load(name, None, tmp_path).histories.items) == 21
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 404}, "404"),
        ({"withheld": 10}, "bytes arrived"),
        ({"body": b"<html>Sign in</html>"}, "not a zip"),
        ({"body": zipped("README", "Moved")}, "holds no ratings.dat"),
        ({"body": zipped("ratings.dat", "1::1::5::978300760\n")}, "1 rows"),
        ({"body": zipped("ratings.dat", "0" * 20_000)}, "over 10,000 bytes"),
        ({"body": b"0" * 20_000}, "over 10,000 bytes"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(fault, cause, server, tmp_path, monkeypatch):
    monkeypatch.setattr(public_sets, "_LARGEST_BYTES", 10_000)
    vars(server).update({"body": zipped("ratings.dat", NATIVE["ml-1m"]), **fault})
    with pytest.raises(RecauditError, match=f"{cause}.*--data-dir"):
        load("ml-1m", None, tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_says_where_to_get_a_set_before_fetching_any(server, tmp_path):
    with pytest.raises(InputError, match=r"Get ta_feng_all_months_merged\.csv from http"):
        load_datasets(["ml-1m", "ta-feng"], cache_dir=tmp_path)
    with pytest.raises(InputError, match=r"Get ratings\.dat from http"):
        load("ml-1m", tmp_path)
    assert server.requests == 0


def test_names_a_wrong_name_folder_or_file(tmp_path):
    with pytest.raises(InputError, match="Choose from ml-1m"):
        load("ml-2m", tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        load("ml-1m", tmp_path / "absent")
    (tmp_path / "ratings.dat").write_text("user,item\n1,2\n")
    with pytest.raises(InputError, match=r"ratings\.dat: this cannot be read"):
        load("ml-1m", tmp_path)


@pytest.mark.parametrize(
    ("name", "users", "items"), [("beauty", 27_501, 19_346), ("ta-feng", 26_161, 15_652)]
)
def test_real_sets_have_their_known_sizes(name, users, items, data_dir, tmp_path):
    histories = load(name, data_dir, tmp_path).histories
    assert (len(histories.users), len(histories.items)) == (users, items)


@pytest.mark.parametrize("name", ["ml-100k", "lastfm"])
def test_real_native_files_agree_with_their_parquet(name, data_dir, tmp_path):
    shutil.copy(data_dir / name / PUBLIC_SETS[name].file, tmp_path)
    native, parquet = (load(name, folder, tmp_path).histories for folder in (tmp_path, data_dir))
    as_text = [data.history_frame().cast(pl.String) for data in (native, parquet)]
    assert as_text[0].equals(as_text[1])
