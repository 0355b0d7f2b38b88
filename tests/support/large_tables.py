"""Tables of a given size as CSV, in four kinds."""

import numpy as np
import polars as pl


def table_of(kind, megabytes=100):
    rng = np.random.default_rng(0)
    words = ["the", "a", "model", "answer", "question", "is", "of", "what,", "people", "café"]

    def sentences(rows, length):
        pool = pl.Series([" ".join(rng.choice(words, length)) for _ in range(2000)])
        return pool.gather(rng.integers(len(pool), size=rows))

    def columns(rows):
        if kind == "ratings":
            return {f"q{i}": rng.integers(1, 6, size=rows) for i in range(20)}
        if kind == "decimals":
            return {f"x{i}": rng.normal(size=rows).round(4) for i in range(10)}
        if kind == "replies":
            return {"id": np.arange(rows), "reply": sentences(rows, 190) + ' 😀\n"Yes"'}
        return {
            "id": "q" + pl.int_range(rows, eager=True).cast(pl.String).str.zfill(7),
            "prompt": sentences(rows, 14),
            "label": pl.Series(["yes", "no"]).gather(rng.integers(2, size=rows)),
            "score": rng.random(rows).round(4),
            "tokens": rng.integers(1000, size=rows),
        }

    per_row = len(pl.DataFrame(columns(1000)).write_csv().encode()) / 1000
    return pl.DataFrame(columns(int(megabytes * 1e6 / per_row)))
