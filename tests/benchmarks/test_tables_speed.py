"""`read_table` against polars on 100 MB of CSV, each reading in a new process."""

import json
import subprocess
import sys

import pytest
from support.large_tables import table_of

pytestmark = [
    pytest.mark.benchmark,
    pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc"),
]

MEASURE = """
import json, sys, time
{imports}
start = time.perf_counter()
table = read(sys.argv[1])
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) * 1024e-6, str(table.schema), table.height]))
"""
READERS = {
    "polars": "from polars import read_csv as read",
    "ours": "import bs4; from companion import read_table as read",  # no import is timed
}


def measure(reader, file):
    code = MEASURE.format(imports=READERS[reader])
    return json.loads(subprocess.check_output([sys.executable, "-c", code, file]))


@pytest.mark.parametrize("kind", ["mixed", "replies", "decimals", "ratings"])
def test_read_table_stays_close_to_polars(kind, tmp_path):
    file = tmp_path / "table.csv"
    table_of(kind).write_csv(file)
    runs = [[measure(reader, file) for reader in READERS] for _ in range(3)]
    file.unlink()
    theirs, ours = (sorted(each)[1] for each in zip(*runs, strict=True))
    time, memory = ours[0] / theirs[0], ours[1] / theirs[1]
    print(f"\n{kind}: {ours[0]:.2f} s and {ours[1]:.0f} MB; ", end="")
    print(f"{time:.1f} times polars' time and {memory:.1f} times its memory")
    assert ours[2:] == theirs[2:]
    assert time <= 5 and memory <= 2.5
