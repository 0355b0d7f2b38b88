"""Every reader, fed a good file with a few small injuries, reads it or raises `InputError`."""

import io
import json
import random
import re
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest

from companion import InputError, audit, brittleness, generalization, hie, items, read_table, worlds
from companion.labs import mathchat, sycophancy

SAMPLES = Path(__file__).parent / "samples"
DATA = Path(__file__).parents[1] / "data"
TRIES = 200
TOKEN = re.compile(rb'"[^"\n]*"|[\w.-]+|.', re.DOTALL)
STRANGERS = [b"", b"null", b"[]", b"{}", b'""', b"-1", b"0", b"1e999", b"NaN", b"true", b'"x"']
STRANGERS += [b"9" * 25, b"^a$", b"*", b'"', b",", b"\n", b"\r", b"\0", b"\xff", b'"\\ud83d"']

QUESTIONS = pl.DataFrame(
    {"id": ["a", "b"], "question": ["Is ice cold?", "Is fire cold?"], "label": ["yes", "no"]}
)
CHOICES = [{"id": i, "question": "Which?", "choices": ["x", "y"], "answer": i} for i in (0, 1)]
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
GRAPH = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="x" for="node" attr.name="x" attr.type="double"/>
<key id="y" for="node" attr.name="y" attr.type="double"/><graph edgedefault="directed">
<node id="1"><data key="x">0</data><data key="y">0</data></node>
<node id="2"><data key="x">0.001</data><data key="y">0</data></node>
<edge source="1" target="2"/><edge source="2" target="1"/></graph></graphml>"""


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def in_its_folder(read):
    return lambda file: read(file.parent)


READERS = {
    "table.csv": (read_table, b'ID;Score;Note\n007;0,5;"a ""b"""\n008;1,25;\n'),
    "table.jsonl": (read_table, "\n".join(map(json.dumps, CHOICES)).encode()),
    "table.parquet": (read_table, written(QUESTIONS.write_parquet)),
    "table.xlsx": (read_table, written(QUESTIONS.write_excel)),
    "items.csv": (items.load_items, QUESTIONS.write_csv().encode()),
    "items.json": (items.load_items, json.dumps(CHOICES).encode()),
    "game.csv": (in_its_folder(generalization.pool_games), SAMPLES / "game_v1.csv"),
    "rows.csv": (in_its_folder(brittleness.read_result), SAMPLES / "brittleness_v1/rows.csv"),
    "order.dot": (worlds.read_dot, DATA / "worlds/order.dot"),
    "map.graphml": (worlds.read_graphml, GRAPH.encode()),
    "network.safetensors": (worlds.load_network, SAMPLES / "network_v1.safetensors"),
    "study.toml": (hie.read_study, SAMPLES / "study_v1.toml"),
    "study.sqlite": (hie.read_results, SAMPLES / "study_v1.sqlite"),
    "audit.json": (audit.read_record, SAMPLES / "audit_v1.json"),
    "beliefs.json": (audit.load_beliefs, SAMPLES / "beliefs_v1.json"),
    "comparison.json": (mathchat.read_comparison, SAMPLES / "mathchat_comparison_v1.json"),
    "problems.csv": (mathchat.read_problems, DATA / "mathchat/problems.csv"),
    "chat.json": (sycophancy.read_chat_log, json.dumps([{"messages": CHAT}]).encode()),
}


def injured(content, rng):
    """A word or mark is replaced, dropped or doubled, a bit is flipped, or the end is lost."""
    if content.startswith(b"PK") and rng.random() < 0.8:  # a workbook: injure one of its parts
        old, buffer = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
        hurt = rng.choice(old.namelist())
        with zipfile.ZipFile(buffer, "w") as new:
            for name in old.namelist():
                new.writestr(name, injured(old.read(name), rng) if name == hurt else old.read(name))
        return buffer.getvalue()
    start, end = rng.choice(
        [m.span() for m in TOKEN.finditer(content) if m[0] != b"\0"] or [(0, 0)]
    )
    token, at = content[start:end] or b" ", rng.randrange(max(end - start, 1))
    flipped = token[:at] + bytes([token[at] ^ 1 << rng.randrange(8)]) + token[at + 1 :]
    if rng.random() < 0.05:
        return content[:start]
    new = rng.choice([rng.choice(STRANGERS), rng.choice(STRANGERS), token * 2, flipped])
    return content[:start] + (flipped if b"\0" in content else new) + content[end:]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READERS)
def test_only_input_errors_escape(name, tmp_path):
    read, good = READERS[name]
    good, file = good if isinstance(good, bytes) else good.read_bytes(), tmp_path / name
    if name == "rows.csv":
        shutil.copy(SAMPLES / "brittleness_v1/summary.csv", tmp_path)
    file.write_bytes(good)
    read(file)
    escaped, refused = {}, 0
    for seed in range(TRIES):
        file.write_bytes(injured(good, random.Random(seed)))
        try:
            read(file)
        except InputError:
            refused += 1
        except (Exception, pl.exceptions.PanicException) as error:
            escaped[repr(error)[:150]] = seed
    assert not escaped, "\n".join(f"seed {seed}: {error}" for error, seed in escaped.items())
    assert refused
