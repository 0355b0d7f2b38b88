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

# %% tags=["remove-cell"]
# On Google Colab, this cell installs the book. Anywhere else it does nothing.
import sys

if "google.colab" in sys.modules:
    from IPython import get_ipython

    address = input("The address of the book's git repository: ").strip()
    book = f"two-views-companion[labs] @ git+{address}"
    get_ipython().run_line_magic("pip", f"install -q '{book}'")

# %% tags=["otter_ignore"]
# Run this cell. It defines `check`, and you do not need to read it.
import inspect
import sys
import threading


def own_work(answer):
    """An answer, which fails if running it enters a library that already has the solution."""
    if answer is ... or answer is None:
        raise NotImplementedError("This has no answer yet.")

    def watched(*arguments, **options):
        borrowed, previous = [], sys.getprofile()

        def watch(frame, event, _):
            package = event == "call" and str(frame.f_globals.get("__name__")).split(".")[0]
            if package in ("companion", "sklearn", "statsmodels"):
                borrowed.append(package)

        sys.setprofile(watch)
        threading.setprofile(watch)
        try:
            result = answer(*arguments, **options)
        except SystemExit:
            raise AssertionError("Your function exits. Let it return its answer.") from None
        finally:
            sys.setprofile(previous)
            threading.setprofile(None)
        assert not borrowed, f"Your function calls {borrowed[0]}. Write this one yourself."
        return result

    return watched if callable(answer) else answer


def check(test):
    """Run a visible check on the variables that its arguments name."""
    try:
        names = inspect.signature(test).parameters
        test(*[own_work(test.__globals__.get(name)) for name in names])
        print("Passed. The hidden tests try other cases.")
    except NotImplementedError:
        print("Not started.")
    except AssertionError as error:
        print(f"Not yet. {error}")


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


# %% [markdown]
# ## Question 1: The usual test (10 minutes)
#
# Write `next_token_validity(world, model, walks)`. Before each token of each legal walk, the first
# token included, ask the model for its likeliest token. Return the share of all those positions at
# which that token is legal. An empty dict proposes nothing, and counts as a miss. Break ties as you
# like.
#
# _Points:_ 8


# %%
def next_token_validity(world, model, walks):
    """The share of positions at which the model's likeliest token is legal."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_next_token_validity(next_token_validity, corridor):
    found = next_token_validity(corridor, lambda history: {"L": 0.6, "R": 0.4}, [tuple("RRLL")])
    assert found != 0.5, "Ask whether the likeliest token is legal, not whether the walk took it."
    assert np.isclose(found, 0.75), f"L is illegal only before the first step. You got {found}."


check(check_next_token_validity)


# %% [markdown]
# ## Question 2: Tell two states apart (25 minutes)
#
# Write `shortest_difference(world, a, b)`. Return a shortest tuple of tokens that is legal from
# exactly one of the states `a` and `b`, or `None` if they are equivalent. The answer can be dozens
# of tokens long, so you cannot try every suffix.
#
# *Hint:* search breadth first over *pairs* of states, and visit no pair twice.
#
# _Points:_ 10


# %%
def shortest_difference(world, a, b):
    """A shortest suffix that is legal from exactly one of two states, or None."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_shortest_difference(shortest_difference, corridor):
    assert shortest_difference(corridor, 0, 1) == ("L",), "L is legal from state 1, and not from 0."
    found = shortest_difference(corridor, 1, 2)
    assert found in [("L", "L"), ("R", "R")], f"States 1 and 2 need two tokens. You got {found}."
    found = shortest_difference([{"a": 1}, {"a": 0}], 0, 1)
    assert found is None, "Two states can differ in name only. Return None for those."


check(check_shortest_difference)


# %% [markdown]
# ## Question 3: The Myhill-Nerode classes (20 minutes)
#
# Write `equivalence_classes(world)`, which returns the sets of equivalent states, as a list in any
# order. You could compare every pair with question 2. A quicker way is to group the states by their
# legal tokens, and keep splitting any group whose members step into different groups on one token.
#
# _Points:_ 10


# %%
def equivalence_classes(world):
    """A list of sets. Two states share a set if the same suffixes are legal from both."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_equivalence_classes(equivalence_classes, corridor):
    found = sorted(map(sorted, equivalence_classes(corridor)))
    assert found != [[0], [1, 2], [3]], "States 1 and 2 differ two tokens ahead. Keep splitting."
    assert found == [[0], [1], [2], [3]], f"Each cell is a class of its own. You got {found}."
    found = sorted(map(sorted, equivalence_classes([{"a": 1}, {"b": 2}, {"a": 3}, {"b": 0}])))
    assert found == [[0, 2], [1, 3]], f"This ring repeats itself after two steps. You got {found}."


check(check_equivalence_classes)


# %% [markdown]
# ## Question 4: A model's boundary (20 minutes)
#
# A model **accepts** a suffix after a history if it gives each of its tokens, in turn, a
# probability strictly above `epsilon`. Write `boundary(model, first, second, depth, epsilon)`.
# Return the set of suffixes, of 1 to `depth` tokens, that are accepted after `first`, and after
# `second` up to the last token, which is rejected. With `oracle(world)` as the model, this gives
# the world's true boundary.
#
# _Points:_ 10


# %%
def boundary(model, first, second, depth, epsilon):
    """The set of suffixes on the model's boundary from one history to another."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_boundary(boundary, corridor, oracle):
    found = set(boundary(oracle(corridor), ("R",), ("R", "R"), 4, 0.01))
    assert ("L", "L") not in found, "L L is legal only after the second history: the wrong side."
    assert ("R", "R", "L") not in found, "Stop at the first token that the second history rejects."
    expected = {tuple("RR"), tuple("LRRR"), tuple("RLRR")}
    assert found == expected, f"Expected {sorted(expected)}, and got {sorted(found)}."


check(check_boundary)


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
#
# _Points:_ 8


# %%
def distinction(world, model, first, second, depth, epsilon):
    """(precision, recall) for two histories that end in different states."""

    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_distinction(distinction, corridor, oracle):
    def habit(history):  # the creature of chapter 3
        legal = oracle(corridor)(history)
        return {"L": 1.0} if history[-1:] == ("L",) and "L" in legal else legal

    precision, recall = distinction(corridor, habit, ("R",), ("R", "R"), 4, 0.01)
    assert np.isclose(precision, 1 / 3), "Of the model's three suffixes, only R R is a true one."
    assert np.isclose(recall, 2 / 3), (
        "L R R R counts, although the model rejects it early after R R."
    )


check(check_distinction)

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
#
# _Points:_ 12

# %%
states = ...
by_memory = ...
by_memory


# %% tags=["otter_ignore"]
def check_by_memory(by_memory, states):
    assert states == 16, "Each of the maze's cells is a class of its own."
    columns = ["memory", "validity", "compression", "precision", "recall"]
    assert getattr(by_memory, "columns", None) == columns, f"Make a polars table with {columns}."
    assert by_memory["memory"].to_list() == [1, 2, 4, 8], "One row a model, in order."
    assert by_memory["validity"].min() > 0.7, "Validity should be high. Look at question 1 again."
    assert by_memory["recall"][3] > by_memory["recall"][0], "More memory should raise recall."
    for name in columns[1:]:
        assert by_memory[name].n_unique() > 1, f"Work out {name} for each model."


check(check_by_memory)

# %% [markdown]
# ## Question 7: Move the threshold (15 minutes)
#
# Keep one model, `counters[4]`, and change only the test. Make a polars table `by_epsilon` with the
# columns `epsilon`, `compression` and `recall`, at depth 3, with a row for each $\varepsilon$ in 0,
# 0.01, 0.1, 0.3 and 0.999.
#
# _Points:_ 12

# %%
by_epsilon = ...
by_epsilon


# %% tags=["otter_ignore"]
def check_by_epsilon(by_epsilon):
    columns = ["epsilon", "compression", "recall"]
    assert getattr(by_epsilon, "columns", None) == columns, f"Make a polars table with {columns}."
    assert by_epsilon["epsilon"].to_list() == [0, 0.01, 0.1, 0.3, 0.999], "One row a threshold."
    assert by_epsilon["recall"][0] == 0, "At 0 this model accepts everything, so separates nothing."
    assert by_epsilon["compression"][0] == 1, "At 0 it also treats all histories alike."
    assert by_epsilon["recall"][1] > 0, "At 0.01 it tells some histories apart."
    assert by_epsilon["compression"].min() < 1, "Pass each epsilon on to your boundary."


check(check_by_epsilon)

# %% [markdown]
# ## Question 8: Does it have a map? (written, 15 minutes)
#
# In about 200 words, and with numbers from `by_memory`: how can a model that remembers one step be
# so valid? Why does compression *fall* as memory grows, and what does memory add? Then give one
# witness against `counters[4]`: two histories that end in one cell, and a suffix on its boundary.
# What does your witness prove that no score of 1 could?
#
# _Points:_ 15

# %%
# Find your witness here.

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Question 9: Referee a benchmark (written, 15 minutes)
#
# A leaderboard will rank world models by compression alone, and each team may choose its own
# $\varepsilon$. In about 150 words, use `by_epsilon` to show two different ways to win without a
# map. Then write the rules that you would set, with the controls that should stand on the board.
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
