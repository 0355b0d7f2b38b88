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

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: [2, 4, 4]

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


# %%
def worker_folds(workers, k, seed):
    """A fold for each row, such that a worker's rows stay together."""
    # BEGIN SOLUTION
    names, index = np.unique(workers, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % k)[index]
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_worker_folds(worker_folds):
    folds = np.asarray(worker_folds(np.array(["ann", "bo", "ann", "cy", "di", "bo"]), 2, 0))
    assert folds.shape == (6,), "Return one fold for each row, not one for each worker."
    assert folds[0] == folds[2] and folds[1] == folds[5], "A worker is in two folds."
    assert sorted(folds[[0, 1, 3, 4]]) == [0, 0, 1, 1], "Folds 0 and 1 need two workers each."


# %%
# HIDDEN
def test_grouped_and_balanced(worker_folds):
    rng = np.random.default_rng(11)
    for people, k in [(23, 5), (7, 7), (40, 3)]:
        workers = rng.permutation(np.repeat(np.arange(people) * 7, rng.integers(1, 30, people)))
        folds = np.asarray(worker_folds(workers.astype(str), k, 3))
        pairs = set(zip(workers.tolist(), folds.tolist(), strict=True))
        assert len(pairs) == people, "A worker is in two folds."
        sizes = [sum(fold == each for _, fold in pairs) for each in range(k)]
        assert sum(sizes) == people and max(sizes) - min(sizes) <= 1, "The folds are uneven."


# %%
# HIDDEN
def test_seeded(worker_folds):
    workers = np.repeat([f"w{i}" for i in range(30)], 2)
    first, again, other = (np.asarray(worker_folds(workers, 4, seed)) for seed in (5, 5, 6))
    assert first.shape == (60,) and (first == again).all(), "One seed gave two results."
    together = [folds[:, None] == folds for folds in (first, other)]
    assert (together[0] != together[1]).any(), "Another seed kept the same people together."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: [2, 4, 4]

# %% [markdown]
# ## Question 2: An error, and its baseline (20 minutes)
#
# Write `held_out_rmse(inputs, target, folds, fit)`. For each fold, call `fit` on the inputs and
# targets of all the *other* rows. It returns a function from inputs to predictions: apply that to
# the fold. Every row now has one prediction from a model that never saw it.
#
# Return two numbers: the RMSE of those predictions, taken once over all rows, and the RMSE of a
# baseline that predicts the mean of the same training rows.


# %%
def held_out_rmse(inputs, target, folds, fit):
    """(RMSE of the fitted model, RMSE of the training mean), both on held-out rows."""
    # BEGIN SOLUTION
    fitted, baseline = np.empty(len(target)), np.empty(len(target))
    for fold in np.unique(folds):
        test = folds == fold
        fitted[test] = fit(inputs[~test], target[~test])(inputs[test])
        baseline[test] = target[~test].mean()
    return tuple(np.sqrt(np.mean((guess - target) ** 2)) for guess in (fitted, baseline))
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_held_out_rmse(held_out_rmse):
    def fit(inputs, target):
        return lambda new: np.full(len(new), target.max())

    target, folds = np.array([0.0, 0.2, 0.6, 0.8]), np.array([0, 0, 1, 1])
    fitted, baseline = held_out_rmse(np.zeros((4, 1)), target, folds, fit)
    assert np.isclose(fitted, 0.38**0.5), "The errors here are 0.8, 0.6, -0.4 and -0.6."
    assert np.isclose(baseline, 0.37**0.5), "The baseline is 0.7 for fold 0, and 0.1 for fold 1."


# %%
# HIDDEN
def test_the_model_on_unequal_folds(held_out_rmse):
    def fit(inputs, target):
        weights = np.linalg.lstsq(inputs, target, rcond=None)[0]
        return lambda new: new @ weights

    rng = np.random.default_rng(12)
    inputs, target, folds = rng.normal(size=(50, 4)), rng.random(50), rng.integers(4, size=50)
    guesses = [fit(inputs[folds != f], target[folds != f])(inputs[i]) for i, f in enumerate(folds)]
    expected = np.sqrt(np.mean((guesses - target) ** 2))
    found = held_out_rmse(inputs, target, folds, fit)[0]
    assert np.isclose(found, expected), "Pool the errors of all folds, then take one RMSE."


# %%
# HIDDEN
def test_the_baseline_sees_no_test_row(held_out_rmse):
    target, folds = np.array([1.0, 0, 0, 0.5, 0, 1]), np.array([2, 0, 0, 1, 0, 2])
    found = held_out_rmse(np.ones((6, 1)), target, folds, lambda *_: lambda new: new[:, 0])[1]
    expected = np.sqrt((2 * 0.875**2 + 3 * (2.5 / 3) ** 2 + 0.1**2) / 6)
    assert np.isclose(found, expected), "The baseline is the mean of the training rows only."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: [2, 4, 4]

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


# %%
def split_error(tasks, errors):
    """(shared bias, noise), from an array of task names and an array of errors."""
    # BEGIN SOLUTION
    rows = shared = whole = 0
    for task in np.unique(tasks):
        e = errors[tasks == task]
        if len(e) >= 2:
            rows += len(e)
            shared += (e.sum() ** 2 - (e**2).sum()) / (len(e) - 1)
            whole += (e**2).sum()
    return np.sqrt(max(shared, 0) / rows), np.sqrt(max(whole - shared, 0) / rows)
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_split_error(split_error):
    shared, noise = split_error(np.array(["a", "a", "b", "b"]), np.array([0.1, 0.3, -0.2, -0.4]))
    assert not np.isclose(shared, 0.065**0.5), "A squared mean error counts some noise as bias."
    assert np.isclose(shared, 0.055**0.5), "Here q is 0.03 for task a, and 0.08 for task b."
    assert np.isclose(noise, 0.02**0.5), "Here M is 0.075 and Q is 0.055. Take the square root."


# %%
# HIDDEN
def test_unequal_tasks(split_error):
    rng = np.random.default_rng(13)
    tasks = rng.permutation(np.repeat(np.arange(5), [2, 9, 4, 30, 3]))
    errors = np.array([0.4, -0.2, 0.1, 0.05, -0.3])[tasks] + rng.normal(0, 0.1, len(tasks))
    others = (tasks[:, None] == tasks) & ~np.eye(len(tasks), dtype=bool)
    shared = np.mean(errors * (others @ errors) / others.sum(axis=1))
    expected = np.sqrt([shared, np.mean(errors**2) - shared])
    assert np.allclose(split_error(tasks.astype(str), errors), expected), "Weight tasks by n."


# %%
# HIDDEN
def test_lone_tasks_and_negative_products(split_error):
    found = split_error(np.array(list("abacb")), np.array([0.2, 0.1, 0.4, 0.45, 0.1]))
    assert np.allclose(found, [0.045**0.5, 0.1]), "Leave a task with one row out of Q and M."
    found = split_error(np.array(list("aabb")), np.array([0.2, -0.2, 0.1, -0.1]))
    assert np.allclose(found, [0, 0.05**0.5]), "A negative Q gives a shared bias of 0."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: [2, 3, 3]

# %% [markdown]
# ## Question 4: Projection (15 minutes)
#
# Do people who are good at a task expect the model to be? Easy tasks raise both numbers, so compare
# only people on the *same* task. Subtract each task's mean from `own` to get $x$, and likewise from
# `predicted` to get $y$. Write `projection_slope`, which returns $\sum xy \,/ \sum x^2$. If
# people's own results never differ within a task, nothing can be learned: return `np.nan`.


# %%
def projection_slope(tasks, own, predicted):
    """How far a prediction moves with the person's own result, within a task."""
    # BEGIN SOLUTION
    _, index = np.unique(tasks, return_inverse=True)
    x, y = (v - (np.bincount(index, v) / np.bincount(index))[index] for v in (own, predicted))
    return np.nan if np.allclose(x, 0) else (x @ y) / (x @ x)
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_projection_slope(projection_slope):
    tasks = np.array(["easy", "easy", "hard", "hard"])
    own, predicted = np.array([0.8, 1.0, 0.1, 0.3]), np.array([0.85, 0.9, 0.2, 0.25])
    slope = projection_slope(tasks, own, predicted)
    assert np.isclose(slope, 0.25), f"Within each task, 0.2 more gives 0.05 more. You got {slope}."


# %%
# HIDDEN
def test_against_a_regression_with_task_effects(projection_slope):
    rng = np.random.default_rng(14)
    tasks = rng.integers(6, size=80)
    own = tasks / 10 + rng.random(80) * (tasks + 1) / 15
    predicted = 0.3 + tasks / 8 - 0.3 * own + rng.normal(0, 0.02, 80)
    expected = np.linalg.lstsq(np.c_[own, np.eye(6)[tasks]], predicted, rcond=None)[0][0]
    found = projection_slope(tasks.astype(str), own, predicted)
    assert np.isclose(found, expected), "Centre within each task, then take one slope."


# %%
# HIDDEN
def test_no_variation(projection_slope):
    tasks, predicted = np.array(list("aabb")), np.array([0.1, 0.9, 0.4, 0.5])
    found = projection_slope(tasks, np.array([1.0, 1, 0.5, 0.5]), predicted)
    assert np.isnan(found), "With no differences within a task, return nan."
    found = projection_slope(tasks, np.array([0.0, 1, 0.5, 0.5]), predicted)
    assert np.isclose(found, 0.8), "One task with differences is enough."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: [2, 3, 3]

# %% [markdown]
# ## Question 5: The price of a wrong belief (15 minutes)
#
# Using the model on a task with accuracy $a$ pays $a - c\,(1 - a)$, and not using it pays 0. A
# person uses it when their belief is strictly above $c / (1 + c)$. Write `reliance_losses`, which
# returns two means over *all* rows, neither of them negative:
#
# - **over-reliance**: what is lost by using the model where it does not pay;
# - **under-use**: what is forgone by passing it over where it does.


# %%
def reliance_losses(belief, accuracy, error_cost):
    """(over-reliance, under-use), from an array of beliefs and one of true accuracies."""
    # BEGIN SOLUTION
    uses = belief > error_cost / (1 + error_cost)
    payoff = accuracy - error_cost * (1 - accuracy)
    return np.mean(uses * np.maximum(-payoff, 0)), np.mean(~uses * np.maximum(payoff, 0))
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_reliance_losses(reliance_losses):
    belief, accuracy = np.array([0.9, 0.9, 0.2, 0.2]), np.array([0.25, 1.0, 1.0, 0.0])
    over, under = reliance_losses(belief, accuracy, 3)
    assert np.isclose(over, 0.5), (
        "Only the first row over-relies. It loses 2, and there are 4 rows."
    )
    assert np.isclose(under, 0.25), "Only the third row under-uses. It forgoes 1."


# %%
# HIDDEN
def test_many_costs(reliance_losses):
    belief, accuracy = np.random.default_rng(15).random((2, 200))
    for cost in (0.5, 1, 9):
        pays = (1 + cost) * accuracy - cost
        used = (1 + cost) * belief > cost
        expected = -pays[used & (pays < 0)].sum() / 200, pays[~used & (pays > 0)].sum() / 200
        assert np.allclose(reliance_losses(belief, accuracy, cost), expected), f"Wrong at c={cost}."


# %%
# HIDDEN
def test_at_the_threshold(reliance_losses):
    found = reliance_losses(np.array([0.5, 0.5]), np.array([0.0, 0.75]), 1)
    assert np.allclose(found, [0, 0.25]), "A belief at the threshold does not use the model."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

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


# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: [2, 5, 5]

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

# %%
# BEGIN SOLUTION NO PROMPT
rows = []
for level, crowd in crowds.items():
    inputs, target = inputs_of(crowd), crowd["predicted_accuracy"].to_numpy()
    by_row, _ = held_out_rmse(inputs, target, np.arange(crowd.height) % 5, neighbours)
    folds = worker_folds(crowd["worker_id"].to_numpy(), 5, COURSE_SEED)
    rows.append((level, by_row, *held_out_rmse(inputs, target, folds, neighbours)))
columns = ["idiosyncrasy", "by_row", "by_worker", "baseline"]
# END SOLUTION
leak = pl.DataFrame(rows, columns, orient="row")  # SOLUTION
leak

# %% [raw]
# # BEGIN TESTS


# %%
def check_leak(leak):
    columns = ["idiosyncrasy", "by_row", "by_worker", "baseline"]
    assert getattr(leak, "columns", None) == columns, f"Make a polars table with {columns}."
    assert leak["idiosyncrasy"].to_list() == [0, 0.25, 0.5, 0.75, 1], "One row a crowd, in order."
    assert leak["by_row"][4] < leak["by_worker"][4], "Have you swapped the two splits?"
    gaps = leak["by_worker"] - leak["by_row"]
    assert gaps[4] > gaps[0] + 0.01, "The leak should grow as people differ more. Use each crowd."
    assert leak["baseline"].n_unique() > 1, "Each crowd has a baseline of its own."


# %%
# HIDDEN
def test_by_row(leak, env):
    for row, crowd in zip(leak.to_dicts(), env["crowds"].values(), strict=True):
        x, y = env["inputs_of"](crowd), crowd["predicted_accuracy"].to_numpy()
        folds = np.arange(len(y)) % 5
        errors = [
            env["neighbours"](x[folds != k], y[folds != k])(x[folds == k]) - y[folds == k]
            for k in range(5)
        ]
        expected = np.sqrt(np.mean(np.concatenate(errors) ** 2))
        assert np.isclose(row["by_row"], expected, atol=6e-4), "by_row is not this course's."


# %%
# HIDDEN
def test_by_worker(leak, env):
    for row, crowd in zip(leak.to_dicts(), env["crowds"].values(), strict=True):
        x, y = env["inputs_of"](crowd), crowd["predicted_accuracy"].to_numpy()
        folds = np.asarray(
            env["worker_folds"](crowd["worker_id"].to_numpy(), 5, env["COURSE_SEED"])
        )
        assert len(set(zip(crowd["worker_id"], folds, strict=True))) == 60, "The folds leak."
        squares = np.zeros(2)
        for test in (folds == k for k in range(5)):
            guesses = env["neighbours"](x[~test], y[~test])(x[test]), y[~test].mean()
            squares += [((guess - y[test]) ** 2).sum() for guess in guesses]
        found = [row["by_worker"], row["baseline"]]
        assert np.allclose(found, np.sqrt(squares / len(y)), atol=6e-4), "Wrong with worker folds."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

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

# %% [raw]
# # BEGIN QUESTION
# name: q7
# points: [2, 5, 5]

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

# %%
# BEGIN SOLUTION NO PROMPT
rows = []
for name, team in teams.items():
    tasks, truth, belief, own = (
        team[column].to_numpy()
        for column in ("task_id", "true_accuracy", "predicted_accuracy", "own_accuracy")
    )
    pooled = team.select(pl.col("predicted_accuracy").mean().over("task_id")).to_series().to_numpy()
    losses = [sum(reliance_losses(beliefs, truth, 3)) for beliefs in (belief, pooled)]
    slope = projection_slope(tasks, own, belief)
    rows.append((name, *split_error(tasks, belief - truth), slope, *losses))
columns = ["team", "shared_bias", "noise", "slope", "alone", "together"]
# END SOLUTION
committee = pl.DataFrame(rows, columns, orient="row")  # SOLUTION
committee

# %% [raw]
# # BEGIN TESTS


# %%
def check_committee(committee):
    columns = ["team", "shared_bias", "noise", "slope", "alone", "together"]
    assert getattr(committee, "columns", None) == columns, f"Make a polars table with {columns}."
    assert committee["team"].to_list() == ["analogy", "careless", "projecting"], "One row a team."
    assert committee["noise"][1] > committee["shared_bias"][1], "Careless error is mostly noise."
    assert committee["slope"].arg_max() == 2, "The projecting team should have the largest slope."
    for name in columns[1:]:
        assert committee[name].n_unique() > 1, f"Work out {name} from each team's own rows."


# %%
# HIDDEN
def test_the_diagnosis(committee, teams):
    from companion.generalization import projection, split_error

    for row, team in zip(committee.to_dicts(), teams.values(), strict=True):
        split = split_error(team)
        expected = [
            each.estimate for each in (split.shared_bias, split.noise, projection(team).slope)
        ]
        found = [row["shared_bias"], row["noise"], row["slope"]]
        assert np.allclose(found, expected, atol=6e-4), f"The diagnosis of {row['team']} is wrong."


# %%
# HIDDEN
def test_the_losses(committee, teams):
    from companion.generalization import reliance_costs

    for row, team in zip(committee.to_dicts(), teams.values(), strict=True):
        pooled = team.with_columns(pl.col("predicted_accuracy").mean().over("task_id"))
        for column, table in [("alone", team), ("together", pooled)]:
            [costs] = reliance_costs(table, [3]).to_dicts()
            expected = costs["best_payoff"] - costs["payoff"]
            assert np.isclose(row[column], expected, atol=6e-4), f"{column} is wrong."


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
# ## Question 8: Review a claim (written, 15 minutes)
#
# A draft paper says: "Our model predicts held-out human judgements with an RMSE of 0.04, so people
# share a way of generalizing." It split the data by row. In about 150 words, and with numbers from
# `leak`, say why the conclusion does not follow, how the leak works, and what the authors should
# report. In which of your crowds would *you* claim a shared rule?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** The crowd with no shared rule gets about the paper's RMSE by row, and indeed the
# lowest in the table, so that number is no evidence of a rule. Each person saw different tasks, so
# the summary identifies them, and a held-out row's nearest neighbours are that person's other rows.
# With whole workers held out, the same crowd's error is several times larger and above the
# baseline. The authors should hold out workers, and report the gain over the training mean with an
# interval that resamples workers. Here the model clearly beats the baseline at idiosyncrasy 0 and
# 0.25. From 0.5 on it gains little or loses, although some rule is planted at 0.5 and 0.75: failing
# to find a rule with one model does not show that there is none. (At idiosyncrasy 0 the split by
# row is the *worse* one: the person's own rows, about other tasks, crowd out more useful
# neighbours.)
#
# | Points | For |
# |---|---|
# | 4 | Cites the crowd with no rule: a low `by_row`, and a `by_worker` above `baseline`. |
# | 4 | Explains that the summary identifies the person. "Overfitting" alone earns 1. |
# | 4 | Asks for held-out workers (2), a baseline (1) and an interval over workers (1). |
# | 3 | Claims a rule only where `by_worker` beats `baseline` (2). No gain is no disproof (1). |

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
# ## Question 9: Advise the firm (written, 15 minutes)
#
# Should it introduce committees? Answer for each team, in about 200 words in all. Use the first
# three numbers in each row of `committee` to explain the last two. Where a loss remains, propose
# something else. End with one reason why this experiment may mislead about real staff.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** Yes for the careless team: its error is nearly all noise, which averaging
# removes, so its loss falls to almost nothing. The analogy team's error is mostly shared, so the
# committee agrees on some wrong answers and a large loss remains; it can even grow, when the
# majority overrules the few who were right. Show that team the results on tasks that look like
# successes and are not. The projecting team has a slope near `strength`. Its members are all fairly
# good at every task, so averaging leaves a large shared bias. How much its committee saves depends
# on the course seed, because a bias costs nothing until it carries a belief across the threshold of
# 0.75, and these beliefs lie near it. These people were built to have these faults, and they err
# independently; real colleagues talk, so less of their noise would cancel.
#
# | Points | For |
# |---|---|
# | 4 | Careless team: links the fall in loss to noise, with numbers. |
# | 4 | Analogy team: links the remaining loss to shared bias (2); proposes new information (2). |
# | 4 | Projecting team: reads the slope (2); relates its shared bias to the threshold (2). |
# | 3 | A specific limit, such as planted faults, independent noise, one cost or these 20 tasks. |

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
