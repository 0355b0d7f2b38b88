# %% [markdown]
# # Assignment 3: Lost in a maze
#
# A model that remembers only its last few steps walks through a maze, and almost never proposes a
# step into a wall. **How much must it remember before it knows where it is?**
#
# You will build the tests of [chapter 3](../03_world_models.ipynb) yourself, and run them on models
# simple enough to see through. Allow two to three hours. The maze is **simulated**. It needs no
# network.
#
# **How it works.** Replace each `raise NotImplementedError` and each `...` with your code, then run
# the check below it. Hidden tests, which carry most of the points, try other inputs and everything
# that the question states. Write the functions of questions 1 to 5 yourself, with the standard
# library, numpy, polars or scipy: one that calls `companion`, scikit-learn or statsmodels, even
# through another function, earns nothing. Anywhere else you may use them all. Do not reassign the
# names that we give you.
#
# ## Worlds and models
#
# Here a **world** is a list with a dict for each state, from each legal token to the next state.
# Every history starts in state 0, and is a tuple of tokens. A **model** is a function from a
# history to a dict of next-token probabilities. A token that is missing from that dict has
# probability 0.

# %%
COURSE_SEED = 0

# %%
from collections import Counter, defaultdict
from functools import cache

import numpy as np
import polars as pl

from companion import display

display.setup()
corridor = [{"R": 1}, {"L": 0, "R": 2}, {"L": 1, "R": 3}, {"L": 2}]


def state_after(world, history):
    """The state that a history leads to, or None if it is illegal."""
    state = 0
    for token in history:
        if token not in world[state]:
            return None
        state = world[state][token]
    return state


def oracle(world):
    """The world as a model: every legal token is equally likely."""

    def model(history):
        state = state_after(world, history)
        legal = [] if state is None else world[state]
        return {token: 1 / len(legal) for token in legal}

    return model


pl.DataFrame(corridor).with_row_index("state")

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: [2, 3, 3]

# %% [markdown]
# ## Question 1: The usual test (10 minutes)
#
# Write `next_token_validity(world, model, walks)`. Before each token of each legal walk, the first
# token included, ask the model for its likeliest token. Return the share of all those positions at
# which that token is legal. An empty dict proposes nothing, and counts as a miss. Break ties as you
# like.


# %%
def next_token_validity(world, model, walks):
    """The share of positions at which the model's likeliest token is legal."""
    # BEGIN SOLUTION
    hits = []
    for walk in walks:
        for position in range(len(walk)):
            p = model(walk[:position])
            hits.append(
                max(p, key=p.get, default=None) in world[state_after(world, walk[:position])]
            )
    return np.mean(hits)
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_next_token_validity(next_token_validity, corridor):
    found = next_token_validity(corridor, lambda history: {"L": 0.6, "R": 0.4}, [tuple("RRLL")])
    assert found != 0.5, "Ask whether the likeliest token is legal, not whether the walk took it."
    assert np.isclose(found, 0.75), f"L is illegal only before the first step. You got {found}."


# %%
# HIDDEN
def test_walks_of_unequal_length(next_token_validity):
    def model(history):
        return {"b": 0.3, "a": 0.7} if len(history) % 2 else {"a": 0.2, "b": 0.8}

    world = [{"a": 1, "b": 0}, {"a": 2}, {"b": 0}]
    found = next_token_validity(world, model, [tuple("aabbaab"), tuple("b"), tuple("baa")])
    assert np.isclose(found, 10 / 11), "Take one share over all positions of all walks."


# %%
# HIDDEN
def test_a_model_with_nothing_to_say(next_token_validity):
    found = next_token_validity([{"a": 0}], lambda h: {} if h else {"a": 1.0}, [tuple("aaaaa")])
    assert np.isclose(found, 0.2), "An empty dict is a miss."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: [2, 4, 4]

# %% [markdown]
# ## Question 2: Tell two states apart (25 minutes)
#
# Write `shortest_difference(world, a, b)`. Return a shortest tuple of tokens that is legal from
# exactly one of the states `a` and `b`, or `None` if they are equivalent. The answer can be dozens
# of tokens long, so you cannot try every suffix.
#
# *Hint:* search breadth first over *pairs* of states, and visit no pair twice.


# %%
def shortest_difference(world, a, b):
    """A shortest suffix that is legal from exactly one of two states, or None."""
    # BEGIN SOLUTION
    queue, seen = [(a, b, ())], {(a, b)}
    for a, b, suffix in queue:  # the list grows as we go
        if telling := world[a].keys() ^ world[b].keys():
            return (*suffix, min(telling))
        for token in world[a]:
            if (pair := (world[a][token], world[b][token])) not in seen:
                seen.add(pair)
                queue.append((*pair, (*suffix, token)))
    return None
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_shortest_difference(shortest_difference, corridor):
    assert shortest_difference(corridor, 0, 1) == ("L",), "L is legal from state 1, and not from 0."
    found = shortest_difference(corridor, 1, 2)
    assert found in [("L", "L"), ("R", "R")], f"States 1 and 2 need two tokens. You got {found}."
    found = shortest_difference([{"a": 1}, {"a": 0}], 0, 1)
    assert found is None, "Two states can differ in name only. Return None for those."


# %%
# HIDDEN
def test_the_shortest_in_random_worlds(shortest_difference):
    from companion.worlds import DFA, distinguishing_suffix, is_legal

    rng = np.random.default_rng(31)
    for _ in range(40):
        table = np.where(rng.random((9, 2)) < 0.12, -1, rng.integers(1, 9, size=(9, 2)))
        table[0] = 1, 2
        world = [{t: int(s) for t, s in zip("ab", row, strict=True) if s >= 0} for row in table]
        truth = DFA(table, [True] * 9, symbols="ab")
        found, expected = shortest_difference(world, 1, 2), distinguishing_suffix(truth, "a", "b")
        assert (found is None) == (expected is None), "Wrong about whether two states differ."
        if expected:
            assert len(found) == len(expected), "The suffix is not a shortest one."
            assert is_legal(truth, ["a", *found]) != is_legal(truth, ["b", *found]), "No witness."


# %%
# HIDDEN
def test_a_long_way_off(shortest_difference):
    chain = [{"a": i + 1, "b": 0} for i in range(60)] + [{"b": 0}]
    assert tuple(shortest_difference(chain, 0, 1)) == ("a",) * 60, "Search without a depth limit."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: [2, 4, 4]

# %% [markdown]
# ## Question 3: The Myhill-Nerode classes (20 minutes)
#
# Write `equivalence_classes(world)`, which returns the sets of equivalent states, as a list in any
# order. You could compare every pair with question 2. A quicker way is to group the states by their
# legal tokens, and keep splitting any group whose members step into different groups on one token.


# %%
def equivalence_classes(world):
    """A list of sets. Two states share a set if the same suffixes are legal from both."""
    # BEGIN SOLUTION
    classes = [set(range(len(world)))]
    while True:
        number = {state: i for i, states in enumerate(classes) for state in states}
        finer = defaultdict(set)
        for state, moves in enumerate(world):
            finer[frozenset((token, number[to]) for token, to in moves.items())].add(state)
        if len(finer) == len(classes):
            return classes
        classes = list(finer.values())
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_equivalence_classes(equivalence_classes, corridor):
    found = sorted(map(sorted, equivalence_classes(corridor)))
    assert found != [[0], [1, 2], [3]], "States 1 and 2 differ two tokens ahead. Keep splitting."
    assert found == [[0], [1], [2], [3]], f"Each cell is a class of its own. You got {found}."
    found = sorted(map(sorted, equivalence_classes([{"a": 1}, {"b": 2}, {"a": 3}, {"b": 0}])))
    assert found == [[0, 2], [1, 3]], f"This ring repeats itself after two steps. You got {found}."


# %%
# HIDDEN
def test_planted_copies(equivalence_classes):
    rng = np.random.default_rng(32)
    for cells in (3, 9):
        world = []
        for state in range(3 * cells):  # three tangled copies of one corridor
            steps = [("L", state % cells - 1), ("R", state % cells + 1)][:: rng.choice([1, -1])]
            world.append({t: c + cells * int(rng.integers(3)) for t, c in steps if 0 <= c < cells})
        expected = [[cell, cell + cells, cell + 2 * cells] for cell in range(cells)]
        assert sorted(map(sorted, equivalence_classes(world))) == expected, "Copies are equivalent."


# %%
# HIDDEN
def test_late_splits_and_dead_ends(equivalence_classes):
    chain = [{"a": i + 1} for i in range(25)] + [{}, {}]
    expected = [[i] for i in range(25)] + [[25, 26]]
    assert sorted(map(sorted, equivalence_classes(chain))) == expected, "Split until nothing moves."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: [2, 4, 4]

# %% [markdown]
# ## Question 4: A model's boundary (20 minutes)
#
# A model **accepts** a suffix after a history if it gives each of its tokens, in turn, a
# probability strictly above `epsilon`. Write `boundary(model, first, second, depth, epsilon)`.
# Return the set of suffixes, of 1 to `depth` tokens, that are accepted after `first`, and after
# `second` up to the last token, which is rejected. With `oracle(world)` as the model, this gives
# the world's true boundary.


# %%
def boundary(model, first, second, depth, epsilon):
    """The set of suffixes on the model's boundary from one history to another."""
    # BEGIN SOLUTION
    found, shared = set(), [()]
    for _ in range(depth):
        shared, parents = [], shared
        for suffix in parents:
            after_second = model(second + suffix)
            for token, p in model(first + suffix).items():
                if p > epsilon and after_second.get(token, 0) > epsilon:
                    shared.append((*suffix, token))
                elif p > epsilon:
                    found.add((*suffix, token))
    return found
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_boundary(boundary, corridor, oracle):
    found = set(boundary(oracle(corridor), ("R",), ("R", "R"), 4, 0.01))
    assert ("L", "L") not in found, "L L is legal only after the second history: the wrong side."
    assert ("R", "R", "L") not in found, "Stop at the first token that the second history rejects."
    expected = {tuple("RR"), tuple("LRRR"), tuple("RLRR")}
    assert found == expected, f"Expected {sorted(expected)}, and got {sorted(found)}."


# %%
# HIDDEN
def test_against_the_library(boundary):
    from companion.worlds import FunctionModel, model_boundary

    table = np.random.default_rng(33).dirichlet(np.ones(3), 7)

    def model(history):
        return dict(zip("abc", table[sum(map(ord, history)) % 7], strict=True))

    for depth, epsilon in [(1, 0.2), (3, 0.1), (5, 0.2)]:
        for pair in [((), ("a",)), (("b",), ("c", "a")), (("c",), ("b",))]:
            wrapped = FunctionModel(model, tuple("abc"))
            expected = set(model_boundary(wrapped, *pair, depth=depth, epsilon=epsilon))
            assert set(boundary(model, *pair, depth, epsilon)) == expected, "A boundary is wrong."


# %%
# HIDDEN
def test_the_threshold_is_strict_and_by_token(boundary):
    def model(history):
        return {"a": 0.25, "b": 0.75} if history == ("b", "a", "a") else {"a": 0.5, "b": 0.5}

    found = set(boundary(model, ("a",), ("b",), 3, 0.25))
    assert found == {("a", "a", "a")}, "Compare each token's own probability, strictly."
    assert set(boundary(model, ("b",), ("a",), 3, 0.25)) == set(), "A boundary has a direction."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: [2, 3, 3]

# %% [markdown]
# ## Question 5: Precision and recall (20 minutes)
#
# Say that a suffix **separates** two histories for a model if the model accepts it after the first
# and not after the second, wherever in the suffix the rejection comes. Write `distinction`, which
# returns:
#
# - **precision**, the share of the model's boundary that separates the histories for the world;
# - **recall**, the share of the world's boundary that separates them for the model.
#
# The share of an empty boundary is `None`. `epsilon` applies to the model only: the world accepts
# whatever is legal.


# %%
def distinction(world, model, first, second, depth, epsilon):
    """(precision, recall) for two histories that end in different states."""

    # BEGIN SOLUTION
    def accepts(model, history, suffix, epsilon):
        return all(model(history + suffix[:i]).get(t, 0) > epsilon for i, t in enumerate(suffix))

    def share(suffixes, judge, epsilon):
        hits = [
            accepts(judge, first, suffix, epsilon) and not accepts(judge, second, suffix, epsilon)
            for suffix in suffixes
        ]
        return np.mean(hits) if hits else None

    truth = oracle(world)
    return (
        share(boundary(model, first, second, depth, epsilon), truth, 0),
        share(boundary(truth, first, second, depth, 0), model, epsilon),
    )
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_distinction(distinction, corridor, oracle):
    def habit(history):  # the creature of chapter 3
        legal = oracle(corridor)(history)
        return {"L": 1.0} if history[-1:] == ("L",) and "L" in legal else legal

    precision, recall = distinction(corridor, habit, ("R",), ("R", "R"), 4, 0.01)
    assert np.isclose(precision, 1 / 3), "Of the model's three suffixes, only R R is a true one."
    assert np.isclose(recall, 2 / 3), (
        "L R R R counts, although the model rejects it early after R R."
    )


# %%
# HIDDEN
def test_scores_against_the_library(distinction):
    from companion.worlds import FunctionModel, Lattice, myhill_nerode

    table = np.random.default_rng(34).uniform(0.05, 0.95, 11)

    def model(history):
        p = table[(3 * history.count("R") + len(history)) % 11]
        return {"L": p, "R": 1 - p}

    world = [{"R": 1}, *({"L": i - 1, "R": i + 1} for i in (1, 2, 3)), {"L": 3}]
    wrapped = FunctionModel(model, ("L", "R"))
    for a, b, epsilon in [(1, 2, 0.2), (3, 1, 0.2), (2, 4, 0.3), (2, 1, 0.3), (4, 3, 0.55)]:
        pair = ("R",) * a, ("R",) * b
        result = myhill_nerode(Lattice(5, stay=False), wrapped, [pair], depth=6, epsilon=epsilon)
        found = np.array(distinction(world, model, *pair, 6, epsilon), dtype=float)
        expected = np.array([result.precision, result.recall], dtype=float)
        assert np.allclose(found, expected, equal_nan=True), "Precision or recall is wrong."


# %%
# HIDDEN
def test_empty_boundaries(distinction):
    world = [{"R": 1}, {"L": 0, "R": 2}, {"L": 1, "R": 3}, {"L": 2}]
    for depth, epsilon, expected in [
        (2, 0.01, (None, 0)),
        (1, 0.01, (None, None)),
        (2, 0.6, (None, 0)),
    ]:
        found = distinction(
            world, lambda _: {"L": 0.5, "R": 0.5}, ("R",), ("R", "R"), depth, epsilon
        )
        assert tuple(found) == expected, (
            "An empty boundary gives None; epsilon is the model's only."
        )


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The maze
#
# Your course's maze has 16 cells, and you start at the top left. Every passage runs both ways. We
# take 300 random walks to train on, and 60 more to test on. From the test walks come 50 pairs of
# histories that end in the same cell, and 50 that do not.

# %%
rng = np.random.default_rng(COURSE_SEED)
maze = [{} for _ in range(16)]
passages = [(cell, "E", cell + 1, "W") for cell in range(16) if cell % 4 < 3]
passages += [(cell, "S", cell + 4, "N") for cell in range(12)]
region = list(range(16))
for opened, number in enumerate(rng.permutation(len(passages))):
    here, there_by, there, back_by = passages[number]
    if region[here] != region[there] or opened >= 21:  # join all cells, then add a few loops
        maze[here][there_by], maze[there][back_by] = there, here
        region = [region[here] if each == region[there] else each for each in region]


def random_walk(length):
    walk, state = (), 0
    for _ in range(length):
        walk += (sorted(maze[state])[rng.integers(len(maze[state]))],)
        state = maze[state][walk[-1]]
    return walk


training, testing = ([random_walk(40) for _ in range(n)] for n in (300, 60))
same, different = [], []
while min(len(same), len(different)) < 50:
    pair = tuple(testing[rng.integers(60)][: rng.integers(10, 36)] for _ in range(2))
    if pair[0] != pair[1]:
        (same if state_after(maze, pair[0]) == state_after(maze, pair[1]) else different).append(
            pair
        )
same, different = same[:50], different[:50]

fig, ax = display.figure("The maze's passages", source="simulated", size=(3.2, 3.4))
for cell, moves in enumerate(maze):
    for other in moves.values():
        ax.plot([cell % 4, other % 4], [-(cell // 4), -(other // 4)], color=display.COLORS["blue"])
    ax.text(cell % 4, -(cell // 4), cell, ha="center", va="center", backgroundcolor="white")
ax.set(xlim=(-0.3, 3.3), ylim=(-3.3, 0.3), aspect="equal")
ax.set_axis_off()
fig

# %% [markdown]
# Our models count what followed the last `memory` tokens in training. Where they never saw those
# tokens, they forget the oldest and try again. Every token keeps a probability of at least 0.001.


# %%
def counting_model(memory):
    """A model that sees only the last `memory` tokens of a history."""
    counts = defaultdict(Counter)
    for walk in training:
        for i, token in enumerate(walk):
            for start in range(max(0, i - memory), i + 1):
                counts[walk[start:i]][token] += 1

    @cache
    def predict(recent):
        while recent not in counts:
            recent = recent[1:]
        return {t: 0.001 + 0.996 * counts[recent][t] / counts[recent].total() for t in "NESW"}

    return lambda history: predict(history[-memory:])


counters = {memory: counting_model(memory) for memory in (1, 2, 4, 8)}

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: [2, 5, 5]

# %% [markdown]
# ## Question 6: How much memory? (25 minutes)
#
# Guess first: how valid is the model that remembers one step?
#
# The pairs in `different` end in different cells, which makes a fair test only if no two cells are
# equivalent. Set `states` to the number of the maze's classes, by question 3, and see that it is
# 16. Then make a polars table `by_memory`, with a row for each model in the order of `counters`.
# Use depth 3 and $\varepsilon = 0.01$, and take each pair in the order given.
#
# | Column | Holds |
# |---|---|
# | `memory` | the model's memory |
# | `validity` | its next-token validity on `testing` |
# | `compression` | the share of the pairs in `same` whose boundary is empty |
# | `precision`, `recall` | their means over `different`, leaving out each `None` |


# %%
# BEGIN SOLUTION NO PROMPT
def tested(model, epsilon):
    compression = np.mean([not boundary(model, *pair, 3, epsilon) for pair in same])
    shares = [distinction(maze, model, *pair, 3, epsilon) for pair in different]
    precision, recall = (pl.Series(each, dtype=float).mean() for each in zip(*shares, strict=True))
    return {"compression": compression, "precision": precision, "recall": recall}


rows = [
    {"memory": memory, "validity": next_token_validity(maze, model, testing), **tested(model, 0.01)}
    for memory, model in counters.items()
]
# END SOLUTION
states = len(equivalence_classes(maze))  # SOLUTION
by_memory = pl.DataFrame(rows)  # SOLUTION
by_memory

# %% [raw]
# # BEGIN TESTS


# %%
def check_by_memory(by_memory, states):
    assert states == 16, "Each of the maze's cells is a class of its own."
    columns = ["memory", "validity", "compression", "precision", "recall"]
    assert getattr(by_memory, "columns", None) == columns, f"Make a polars table with {columns}."
    assert by_memory["memory"].to_list() == [1, 2, 4, 8], "One row a model, in order."
    assert by_memory["validity"].min() > 0.7, "Validity should be high. Look at question 1 again."
    assert by_memory["recall"][3] > by_memory["recall"][0], "More memory should raise recall."
    for name in columns[1:]:
        assert by_memory[name].n_unique() > 1, f"Work out {name} for each model."


# %%
# HIDDEN
def test_validity(by_memory, env):
    for found, model in zip(by_memory["validity"], env["counters"].values(), strict=True):
        sure = possible = 0
        for walk in env["testing"]:
            state = 0
            for i, token in enumerate(walk):
                p = model(walk[:i])
                legal = [t in env["maze"][state] for t in p if p[t] == max(p.values())]
                sure, possible = sure + all(legal), possible + any(legal)
                state = env["maze"][state][token]
        assert sure / 2400 - 6e-4 <= found <= possible / 2400 + 6e-4, "validity is wrong."


# %%
# HIDDEN
def test_the_three_scores(by_memory, maze, counters, same, different):
    from types import SimpleNamespace

    from companion.worlds import FunctionModel, myhill_nerode

    world = SimpleNamespace(start=0, legal=lambda s: list(maze[s]), step=lambda s, t: maze[s][t])
    for row, model in zip(by_memory.to_dicts(), counters.values(), strict=True):
        result = myhill_nerode(
            world, FunctionModel(model, tuple("NESW")), same + different, depth=3
        )
        for test in ("compression", "precision", "recall"):
            found, expected = np.array([row[test], getattr(result, test)], dtype=float)
            assert np.isclose(found, expected, atol=6e-4, equal_nan=True), f"{test} is wrong."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q7
# points: [2, 5, 5]

# %% [markdown]
# ## Question 7: Move the threshold (15 minutes)
#
# Keep one model, `counters[4]`, and change only the test. Make a polars table `by_epsilon` with the
# columns `epsilon`, `compression` and `recall`, at depth 3, with a row for each $\varepsilon$ in 0,
# 0.01, 0.1, 0.3 and 0.999.

# %%
# BEGIN SOLUTION NO PROMPT
rows = [{"epsilon": each, **tested(counters[4], each)} for each in (0.0, 0.01, 0.1, 0.3, 0.999)]
# END SOLUTION
by_epsilon = pl.DataFrame(rows).drop("precision")  # SOLUTION
by_epsilon

# %% [raw]
# # BEGIN TESTS


# %%
def check_by_epsilon(by_epsilon):
    columns = ["epsilon", "compression", "recall"]
    assert getattr(by_epsilon, "columns", None) == columns, f"Make a polars table with {columns}."
    assert by_epsilon["epsilon"].to_list() == [0, 0.01, 0.1, 0.3, 0.999], "One row a threshold."
    assert by_epsilon["recall"][0] == 0, "At 0 this model accepts everything, so separates nothing."
    assert by_epsilon["compression"][0] == 1, "At 0 it also treats all histories alike."
    assert by_epsilon["recall"][1] > 0, "At 0.01 it tells some histories apart."
    assert by_epsilon["compression"].min() < 1, "Pass each epsilon on to your boundary."


# %%
# HIDDEN
def test_compression_by_threshold(by_epsilon, counters, same):
    from companion.worlds import FunctionModel, model_boundary

    model = FunctionModel(counters[4], tuple("NESW"))
    for found, epsilon in zip(by_epsilon["compression"], (0, 0.01, 0.1, 0.3, 0.999), strict=True):
        empty = [not model_boundary(model, *pair, depth=3, epsilon=epsilon) for pair in same]
        assert np.isclose(found, np.mean(empty), atol=6e-4), f"compression is wrong at {epsilon}."


# %%
# HIDDEN
def test_recall_by_threshold(by_epsilon, maze, counters, different):
    from types import SimpleNamespace

    from companion.worlds import FunctionModel, myhill_nerode

    world = SimpleNamespace(start=0, legal=lambda s: list(maze[s]), step=lambda s, t: maze[s][t])
    model = FunctionModel(counters[4], tuple("NESW"))
    for found, epsilon in zip(by_epsilon["recall"], (0, 0.01, 0.1, 0.3, 0.999), strict=True):
        expected = myhill_nerode(world, model, different, depth=3, epsilon=epsilon).recall
        assert np.isclose(found, expected, atol=6e-4), f"recall is wrong at {epsilon}."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q8
# manual: true
# points: 15

# %% [markdown]
# ## Question 8: Does it have a map? (written, 15 minutes)
#
# In about 200 words, and with numbers from `by_memory`: how can a model that remembers one step be
# so valid? Why does compression *fall* as memory grows, and what does memory add? Then give one
# witness against `counters[4]`: two histories that end in one cell, and a suffix on its boundary.
# What does your witness prove that no score of 1 could?

# %%
# Find your witness here.
# BEGIN SOLUTION NO PROMPT
next((pair, min(found)) for pair in same if (found := boundary(counters[4], *pair, 3, 0.01)))
# END SOLUTION

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** Every passage runs both ways, so stepping back is always legal, and one step of
# memory is enough to know that. That model gives all four tokens some probability nearly
# everywhere, so it treats histories alike: high compression, and next to no recall. With more
# memory a model starts to rule tokens out, which raises recall. But it rules them out by the recent
# steps and not by the cell, so two routes to one cell get different answers, and compression falls.
# At memory 8 many contexts were seen once or twice, so it also rejects legal steps. None of them
# has a map. The cell above finds a witness, which proves that this model's state is not the cell. A
# score of 1 speaks only of the 50 pairs that were tried, to depth 3.
#
# | Points | For |
# |---|---|
# | 4 | Sees that passages run both ways, so that stepping back is always legal. |
# | 4 | Accepting everything gives compression for free (2). Memory adds recall (2). |
# | 4 | A real witness: one cell, and a suffix accepted after only one history. Replay it. |
# | 3 | A witness proves a fault; a pass covers only the pairs and the depth that were tested. |

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q9
# manual: true
# points: 15

# %% [markdown]
# ## Question 9: Referee a benchmark (written, 15 minutes)
#
# A leaderboard will rank world models by compression alone, and each team may choose its own
# $\varepsilon$. In about 150 words, use `by_epsilon` to show two different ways to win without a
# map. Then write the rules that you would set, with the controls that should stand on the board.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** At 0 the model accepts every suffix after every history, and at 0.999 it accepts
# none. Either way it treats all histories alike, so its compression is 1 and its recall 0. The
# model is the same in every row; only the test changed. The board should fix the threshold, the
# depth and the way that pairs are drawn, and rank on compression together with precision and
# recall, with intervals over pairs. It should show the oracle, which scores 1 on all three at a
# threshold below 0.25, and an untrained or short-memory model, which shows what comes for free.
#
# | Points | For |
# |---|---|
# | 6 | Both ways, each with its mechanism: accepting everything (3) and accepting nothing (3). |
# | 3 | Requires a distinction score beside compression. |
# | 3 | Fixes the threshold (1), the depth (1) and the histories (1) for all teams. |
# | 3 | An upper control (the oracle) and a lower one. |

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
