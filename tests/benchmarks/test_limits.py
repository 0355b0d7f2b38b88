"""Tables and regressions at their stated limits, and at sizes that must fit Binder's 2 GB."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from support.large_tables import table_of

pytestmark = [
    pytest.mark.benchmark,
    pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc"),
]

MEASURE = """
import json, sys, time
import companion
start, file = time.perf_counter(), sys.argv[1]
height = ({call}).height
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([height, time.perf_counter() - start, int(peak.split()[1]) * 1024e-9]))
"""


def measure(name, file, call="companion.read_table(file)"):
    """The result's height, and the process's peak in GB."""
    output = subprocess.check_output([sys.executable, "-c", MEASURE.format(call=call), file])
    file.unlink()
    height, seconds, peak = json.loads(output)
    print(f"\n{name}: {seconds:.0f} s and {peak:.2f} GB")
    return height, peak


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("kind", ["mixed", "replies", "decimals"])
def test_200_megabytes_fit_in_2_gigabytes(kind, form, tmp_path):
    table, file = table_of(kind, 200), tmp_path / f"table.{form}"
    if form == "jsonl":
        table = table.head(int(200e6 / len(table.head(1000).write_ndjson().encode()) * 1000))
    (table.write_csv if form == "csv" else table.write_ndjson)(file)
    height, peak = measure(f"200 MB of {kind}, {form}", file)
    assert height == table.height and peak < 1.8


def test_the_most_cells(tmp_path):
    table_of("ratings", 165).head(4_000_000).write_csv(tmp_path / "table.csv")
    height, peak = measure("80 million cells", tmp_path / "table.csv")
    assert height == 4_000_000 and peak < 1.8


def test_the_most_bytes(tmp_path):
    table = table_of("mixed", 990)
    table.write_csv(tmp_path / "table.csv")
    assert measure("1 GB", tmp_path / "table.csv")[0] == table.height


def test_the_most_columns_and_the_longest_cell(tmp_path):
    rows = [[f"c{i}" for i in range(20_000)], ["x" * 10_000_000, *["1"] * 19_999]]
    (tmp_path / "table.csv").write_text("\n".join(map(",".join, rows)))
    height, peak = measure("20,000 columns and 10 million characters", tmp_path / "table.csv")
    assert height == 1 and peak < 1.8


def test_the_largest_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table.xlsx", {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [f"c{i}" for i in range(20)])
        for row in range(1, 500_000):
            sheet.write_row(row, 0, range(row, row + 20))
    height, peak = measure("a sheet of 10 million cells", tmp_path / "table.xlsx")
    assert height == 499_999 and peak < 1.8


def test_the_largest_regression(tmp_path):
    rng, rows = np.random.default_rng(0), 100_000
    pl.DataFrame(
        {"y": rng.normal(size=rows), "arm": rng.integers(2, size=rows), "row": np.arange(rows)}
    ).with_columns(site=pl.format("s{}", pl.col("row") % 298)).write_parquet(tmp_path / "t.parquet")
    call = "companion.hie.effect(file, outcome='y', arm='arm', control=0, covariates=['site'])"
    height, peak = measure("a regression of 30 million cells", tmp_path / "t.parquet", call)
    assert height == 1 and peak < 1.8
