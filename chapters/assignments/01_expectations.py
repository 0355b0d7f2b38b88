# %% [markdown]
# # Assignment 1: What a crowd expects
#
# A firm lets its staff decide which tasks to hand to a model. **Can we learn how they decide, and
# would they decide better by committee?**
#
# You will build the instruments of [chapter 1](../01_human_generalization.ipynb) yourself, run two
# experiments and advise the firm. Allow two to three hours. The people are **simulated**; the
# accuracies that they predict are flan-t5-base's, from a recording. It needs no network.
#
# **How it works.** Replace each `raise NotImplementedError` and each `...` with your code, then run
# the check below it. Hidden tests, which carry most of the points, try other inputs and everything
# that the question states. Write the functions of questions 1 to 5 yourself, with the standard
# library, numpy, polars or scipy: one that calls `companion`, scikit-learn or statsmodels, even
# through another function, earns nothing. Anywhere else you may use them all. Do not reassign the
# names that we give you.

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
import numpy as np
import polars as pl

from companion import display, generalization

display.setup()
families = generalization.task_accuracies()


def simulated(**faults):
    """Sixty simulated people. Each sees the results on ten tasks and predicts the other ten."""
    return generalization.simulate_crowd(families, workers=60, seed=COURSE_SEED, **faults)


simulated().select(pl.exclude("task_features", "observed_summary")).head(5)


# %% [markdown]
# ## Question 1: Hold out whole people (15 minutes)
#
# Write `worker_folds(workers, k, seed)`. `workers` is an array that names the worker of each row,
# in any order. Return an integer array that gives each row a fold, from 0 to `k - 1`.
#
# - All of a worker's rows are in one fold.
# - The folds' numbers of *workers* differ by at most one.
# - Who goes where is random: the same `seed` gives the same folds, and another gives others.
#
# *Hint:* `np.unique(workers, return_inverse=True)`.
#
# _Points:_ 10


# %%
def worker_folds(workers, k, seed):
    """A fold for each row, such that a worker's rows stay together."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_worker_folds(worker_folds):
    folds = np.asarray(worker_folds(np.array(["ann", "bo", "ann", "cy", "di", "bo"]), 2, 0))
    assert folds.shape == (6,), "Return one fold for each row, not one for each worker."
    assert folds[0] == folds[2] and folds[1] == folds[5], "A worker is in two folds."
    assert sorted(folds[[0, 1, 3, 4]]) == [0, 0, 1, 1], "Folds 0 and 1 need two workers each."


check(check_worker_folds)


# %% [markdown]
# ## Question 2: An error, and its baseline (20 minutes)
#
# Write `held_out_rmse(inputs, target, folds, fit)`. For each fold, call `fit` on the inputs and
# targets of all the *other* rows. It returns a function from inputs to predictions: apply that to
# the fold. Every row now has one prediction from a model that never saw it.
#
# Return two numbers: the RMSE of those predictions, taken once over all rows, and the RMSE of a
# baseline that predicts the mean of the same training rows.
#
# _Points:_ 10


# %%
def held_out_rmse(inputs, target, folds, fit):
    """(RMSE of the fitted model, RMSE of the training mean), both on held-out rows."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_held_out_rmse(held_out_rmse):
    def fit(inputs, target):
        return lambda new: np.full(len(new), target.max())

    target, folds = np.array([0.0, 0.2, 0.6, 0.8]), np.array([0, 0, 1, 1])
    fitted, baseline = held_out_rmse(np.zeros((4, 1)), target, folds, fit)
    assert np.isclose(fitted, 0.38**0.5), "The errors here are 0.8, 0.6, -0.4 and -0.6."
    assert np.isclose(baseline, 0.37**0.5), "The baseline is 0.7 for fold 0, and 0.1 for fold 1."


check(check_held_out_rmse)


# %% [markdown]
# ## Question 3: Shared bias and noise (25 minutes)
#
# Each row holds one worker's error $e$ on one task, and nobody predicts a task twice. For a task
# with $n \ge 2$ errors, the mean product of two different workers' errors estimates $b_t^2$:
#
# $$q_t = \frac{1}{n(n-1)} \sum_{i \ne j} e_i\, e_j.$$
#
# Leave out the tasks that have one row. Let $Q$ be the mean of $q_t$, with each task weighted by
# its $n$, and $M$ the mean of $e^2$ over the same rows. Write `split_error(tasks, errors)`, which
# returns the shared bias $\sqrt{Q}$ and the noise $\sqrt{M - Q}$. By luck $Q$ can be negative: the
# shared bias is then 0, and the formula for the noise stands.
#
# *Hint:* expand $(\sum_i e_i)^2$, and you need no loop over pairs.
#
# _Points:_ 10


# %%
def split_error(tasks, errors):
    """(shared bias, noise), from an array of task names and an array of errors."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_split_error(split_error):
    shared, noise = split_error(np.array(["a", "a", "b", "b"]), np.array([0.1, 0.3, -0.2, -0.4]))
    assert not np.isclose(shared, 0.065**0.5), "A squared mean error counts some noise as bias."
    assert np.isclose(shared, 0.055**0.5), "Here q is 0.03 for task a, and 0.08 for task b."
    assert np.isclose(noise, 0.02**0.5), "Here M is 0.075 and Q is 0.055. Take the square root."


check(check_split_error)


# %% [markdown]
# ## Question 4: Projection (15 minutes)
#
# Do people who are good at a task expect the model to be? Easy tasks raise both numbers, so compare
# only people on the *same* task. Subtract each task's mean from `own` to get $x$, and likewise from
# `predicted` to get $y$. Write `projection_slope`, which returns $\sum xy \,/ \sum x^2$. If
# people's own results never differ within a task, nothing can be learned: return `np.nan`.
#
# _Points:_ 8


# %%
def projection_slope(tasks, own, predicted):
    """How far a prediction moves with the person's own result, within a task."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_projection_slope(projection_slope):
    tasks = np.array(["easy", "easy", "hard", "hard"])
    own, predicted = np.array([0.8, 1.0, 0.1, 0.3]), np.array([0.85, 0.9, 0.2, 0.25])
    slope = projection_slope(tasks, own, predicted)
    assert np.isclose(slope, 0.25), f"Within each task, 0.2 more gives 0.05 more. You got {slope}."


check(check_projection_slope)


# %% [markdown]
# ## Question 5: The price of a wrong belief (15 minutes)
#
# Using the model on a task with accuracy $a$ pays $a - c\,(1 - a)$, and not using it pays 0. A
# person uses it when their belief is strictly above $c / (1 + c)$. Write `reliance_losses`, which
# returns two means over *all* rows, neither of them negative:
#
# - **over-reliance**: what is lost by using the model where it does not pay;
# - **under-use**: what is forgone by passing it over where it does.
#
# _Points:_ 8


# %%
def reliance_losses(belief, accuracy, error_cost):
    """(over-reliance, under-use), from an array of beliefs and one of true accuracies."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_reliance_losses(reliance_losses):
    belief, accuracy = np.array([0.9, 0.9, 0.2, 0.2]), np.array([0.25, 1.0, 1.0, 0.0])
    over, under = reliance_losses(belief, accuracy, 3)
    assert np.isclose(over, 0.5), (
        "Only the first row over-relies. It loses 2, and there are 4 rows."
    )
    assert np.isclose(under, 0.25), "Only the third row under-uses. It forgoes 1."


check(check_reliance_losses)

# %% [markdown]
# ## Five crowds
#
# These crowds run from one shared rule (`idiosyncrasy` 0) to none (1), where each person repeats a
# favourite number. Our model of people is a nearest-neighbour one, which is good at remembering.

# %%
crowds = {level: simulated(idiosyncrasy=level, noise=0.05) for level in (0.0, 0.25, 0.5, 0.75, 1.0)}


def inputs_of(crowd):
    """For each row: the summary s of what the person saw, and its product with the task's x."""
    x, s = (np.array(crowd[name].to_list()) for name in ("task_features", "observed_summary"))
    return np.column_stack([s, (x * s).sum(axis=1)])


def neighbours(inputs, target):
    """Fit: predict the mean target of the three nearest training rows."""

    def predict(new):
        distances = (inputs**2).sum(axis=1) - 2 * new @ inputs.T
        return target[distances.argsort(axis=1, kind="stable")[:, :3]].mean(axis=1)

    return predict


# %% [markdown]
# ## Question 6: When does the leak mislead? (20 minutes)
#
# Guess first: in which crowd will splitting by row flatter the model most?
#
# Predict each crowd's `predicted_accuracy` from `inputs_of(crowd)` with `neighbours`. Make a polars
# table `leak`, with a row for each crowd in the order of `crowds`, and these columns:
#
# | Column | Holds |
# |---|---|
# | `idiosyncrasy` | the crowd's level |
# | `by_row` | the held-out RMSE when row $i$ is in fold $i \bmod 5$ |
# | `by_worker` | the held-out RMSE with `worker_folds(workers, 5, COURSE_SEED)` |
# | `baseline` | the RMSE of the training mean, with those worker folds |
#
# _Points:_ 12

# %%
leak = ...
leak


# %% tags=["otter_ignore"]
def check_leak(leak):
    columns = ["idiosyncrasy", "by_row", "by_worker", "baseline"]
    assert getattr(leak, "columns", None) == columns, f"Make a polars table with {columns}."
    assert leak["idiosyncrasy"].to_list() == [0, 0.25, 0.5, 0.75, 1], "One row a crowd, in order."
    assert leak["by_row"][4] < leak["by_worker"][4], "Have you swapped the two splits?"
    gaps = leak["by_worker"] - leak["by_row"]
    assert gaps[4] > gaps[0] + 0.01, "The leak should grow as people differ more. Use each crowd."
    assert leak["baseline"].n_unique() > 1, "Each crowd has a baseline of its own."


check(check_leak)

# %% [markdown]
# ## Three teams
#
# The firm has three teams, each with a fault of its own. An error costs as much as three successes.

# %%
strength = np.random.default_rng(COURSE_SEED).uniform(0.7, 0.9)
teams = {
    "analogy": simulated(similarity=strength, noise=0.05),
    "careless": simulated(similarity=0, noise=0.35),
    "projecting": simulated(similarity=0, projection=strength, noise=0.05),
}

# %% [markdown]
# ## Question 7: Decide by committee (20 minutes)
#
# In a committee, everyone's belief about a task is replaced by their team's mean prediction for
# that task. Make a polars table `committee`, with a row for each team in the order of `teams`:
#
# | Column | Holds |
# |---|---|
# | `team` | the team's name |
# | `shared_bias`, `noise` | the split of its errors, `predicted_accuracy - true_accuracy` |
# | `slope` | its projection slope, from `own_accuracy` |
# | `alone` | over-reliance plus under-use at $c = 3$, when each acts on their own belief |
# | `together` | the same sum over the same rows, with the committee's beliefs |
#
# _Points:_ 12

# %%
committee = ...
committee


# %% tags=["otter_ignore"]
def check_committee(committee):
    columns = ["team", "shared_bias", "noise", "slope", "alone", "together"]
    assert getattr(committee, "columns", None) == columns, f"Make a polars table with {columns}."
    assert committee["team"].to_list() == ["analogy", "careless", "projecting"], "One row a team."
    assert committee["noise"][1] > committee["shared_bias"][1], "Careless error is mostly noise."
    assert committee["slope"].arg_max() == 2, "The projecting team should have the largest slope."
    for name in columns[1:]:
        assert committee[name].n_unique() > 1, f"Work out {name} from each team's own rows."


check(check_committee)

# %% [markdown]
# ## Question 8: Review a claim (written, 15 minutes)
#
# A draft paper says: "Our model predicts held-out human judgements with an RMSE of 0.04, so people
# share a way of generalizing." It split the data by row. In about 150 words, and with numbers from
# `leak`, say why the conclusion does not follow, how the leak works, and what the authors should
# report. In which of your crowds would *you* claim a shared rule?
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Question 9: Advise the firm (written, 15 minutes)
#
# Should it introduce committees? Answer for each team, in about 200 words in all. Use the first
# three numbers in each row of `committee` to explain the last two. Where a loss remains, propose
# something else. End with one reason why this experiment may mislead about real staff.
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
