# %% [markdown]
# # Assignment 4: From a pilot to a study
#
# A pilot of the hiring study has come back. **What does it say about the assistant's risks, and how
# should you spend the budget for the real study?**
#
# You will build the statistics of [chapter 4](../04_hie_design.ipynb) yourself, report the pilot
# and design a study of your own. Allow two to three hours. The participants are **simulated**, and
# say nothing about real people. It needs no network.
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
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from companion import display, hie

display.setup()
trust, doubt = np.random.default_rng(COURSE_SEED).uniform([0.5, 0.1], [0.65, 0.25])
planted = hie.Behaviour(trust=trust, shift={"reminded": -doubt})
with tempfile.TemporaryDirectory() as folder:
    record = Path(folder) / "pilot.sqlite"
    hie.simulate(hie.example("hiring"), record, 120, behaviour=planted, seed=COURSE_SEED)
    scored_pilot = hie.read_results(record).trials.filter(pl.col("excluded").is_null())
pilot = scored_pilot.select("participant", "arm", "initial", "advice", "final", "truth")
pilot.head(5)


# %% [markdown]
# ## Question 1: Weight of advice (10 minutes)
#
# Write `weight_of_advice(initial, advice, final)` for three arrays of equal length. Return an array
# of the share of the way to the advice that each judgement moved, clipped to the range from 0 to 1.
# Where the advice equals the initial judgement, the weight is `np.nan`, whatever the person then
# did.
#
# _Points:_ 8


# %%
def weight_of_advice(initial, advice, final):
    """The share of the way to the advice that each judgement moved."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_weight_of_advice(weight_of_advice):
    found = weight_of_advice(np.full(3, 40), np.array([80, 80, 40]), np.array([70, 90, 55]))
    assert np.isclose(found[0], 0.75), "From 40 to 70 is three quarters of the way to 80."
    assert found[1] == 1, "Someone who overshoots is clipped to 1."
    assert np.isnan(found[2]), "With no way to go, the weight is nan. Did you clip an infinity?"


check(check_weight_of_advice)


# %% [markdown]
# ## Question 2: Randomise in blocks (15 minutes)
#
# Write `block_schedule(n, arms, block, seed)`, which returns a list with an arm for each of `n`
# people, in the order of their arrival. Each run of `block` people holds every arm equally often,
# in an order that is shuffled afresh for each block. The last block may be cut short. The same
# `seed` gives the same list. If the arms cannot share a block equally, raise a `ValueError`.
#
# _Points:_ 8


# %%
def block_schedule(n, arms, block, seed):
    """An arm for each of n arrivals, in shuffled blocks."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_block_schedule(block_schedule):
    found = list(block_schedule(42, ["alone", "assisted"], 4, 0))
    assert len(found) == 42, f"Return one arm for each of 42 people, not {len(found)}."
    blocks = [tuple(found[i : i + 4]) for i in range(0, 40, 4)]
    assert all(block.count("alone") == 2 for block in blocks), "Each block needs two of each arm."
    assert len(set(blocks)) > 1, "Every block has the same order, so the next arm can be guessed."


check(check_block_schedule)


# %% [markdown]
# ## Question 3: A difference, with an honest error (25 minutes)
#
# Each row is a trial, `treated` is true or false, and each person is in one arm. Write
# `clustered_difference(outcome, treated, person)`. First drop the rows whose outcome is `nan`,
# which leaves $N$ rows from $G$ people. The estimate is the treated rows' mean minus the other
# rows' mean.
#
# For its standard error, subtract from each outcome its own arm's mean. Add those residuals up
# within each person $g$, and divide by the number of rows in that person's arm, to get $u_g$. Then
#
# $$\text{se}^2 = \frac{G}{G-1} \cdot \frac{N-1}{N-2} \cdot \sum_g u_g^2.$$
#
# Adding before squaring is what lets a person's trials repeat each other.
#
# _Points:_ 10


# %%
def clustered_difference(outcome, treated, person):
    """(estimate, standard error) of treated minus control, clustered by person."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_clustered_difference(clustered_difference):
    outcome, person = np.array([0.0, 0, 1, 1, 2, 2, 4, 4]), np.array(list("aabbccdd"))
    estimate, se = clustered_difference(outcome, np.arange(8) >= 4, person)
    assert np.isclose(estimate, 2.5), "The treated mean is 3, and the control mean is 0.5."
    assert not np.isclose(se, 0.625**0.5), "Nearly. Multiply by the two correction factors."
    assert np.isclose(se**2, 4 / 3 * 7 / 6 * 0.625), "Here u is -0.25, 0.25, -0.5 and 0.5."


check(check_clustered_difference)


# %% [markdown]
# ## Question 4: The intraclass correlation (15 minutes)
#
# `values` has a row for each person and a column for each of $m$ trials, with nothing missing. Let
# $W$ be the mean of the people's own variances, and $B$ be $m$ times the variance of their means;
# both are sample variances, which divide by one less than the count. Write `icc(values)`, which
# returns
#
# $$\rho = \frac{B - W}{B + (m - 1)\,W}.$$
#
# By luck this can be negative: leave it so. If all values are equal, return `np.nan`.
#
# _Points:_ 10


# %%
def icc(values):
    """The share of the variance that lies between people, from a (people, trials) array."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_icc(icc):
    assert np.isclose(icc(np.array([[1.0, 1], [3, 3]])), 1), "People who repeat themselves give 1."
    found = icc(np.array([[0.0, 2], [2, 4], [4, 6]]))
    assert np.isclose(found, 0.6), f"Here B is 8 and W is 2; is ddof 1? You got {found}."


check(check_icc)


# %% [markdown]
# ## Question 5: Power by simulation (25 minutes)
#
# Write `simulated_power(d, per_arm, trials, rho, seed)`. Simulate 2,000 studies, each with two arms
# of `per_arm` people. A trial's outcome is the sum of
#
# - a normal draw for the person, with *variance* `rho`, which all their trials share;
# - a normal draw for the trial, with variance `1 - rho`;
# - `d`, in the treated arm only.
#
# Compare the two arms' *person means* by Student's two-sided t test. Return the share of studies
# with $p < 0.05$. The same `seed` must give the same share.
#
# *Hint:* `scipy.stats.ttest_ind` takes an `axis`, so you need no loop. A loop over people or trials
# will be too slow for the tests.
#
# _Points:_ 10


# %%
def simulated_power(d, per_arm, trials, rho, seed):
    """The share of 2,000 simulated studies that find an effect."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_simulated_power(simulated_power):
    alarms = simulated_power(0, 20, 4, 0.5, 0)
    assert 0.03 < alarms < 0.07, f"With no effect, expect 0.05, not {alarms}. Test person means."
    power = simulated_power(0.5, 64, 1, 0.0, 0)
    assert 0.76 < power < 0.84, f"64 people an arm give d = 0.5 a power of 0.80, not {power}."


check(check_simulated_power)

# %% [markdown]
# ## Question 6: What did the pilot find? (25 minutes)
#
# In `pilot`, a score of 50 or more means "hire", so two scores agree if they lie on the same side
# of 50. Advice is wrong if it disagrees with `truth`. For the arm `alone`, `advice` is what they
# *would* have been told. Define:
#
# - **overreliance**: on trials with wrong advice, 1 if `final` agrees with the advice, else 0;
# - **underreliance**: on trials with right advice, 1 if `final` disagrees with it, else 0.
#
# Make a polars table `findings`, with the columns `comparison`, `estimate` and `se`, and these
# rows:
#
# | `comparison` | Outcome | Treated | Control |
# |---|---|---|---|
# | `marginal` | overreliance | `assisted` | `alone` |
# | `residual` | overreliance | `reminded` | `alone` |
# | `mitigation` | overreliance | `reminded` | `assisted` |
# | `side effect` | underreliance | `reminded` | `assisted` |
#
# _Points:_ 12

# %%
findings = ...
findings


# %% tags=["otter_ignore"]
def check_findings(findings):
    columns, names = ["comparison", "estimate", "se"], ["marginal", "residual", "mitigation"]
    assert getattr(findings, "columns", None) == columns, f"Make a polars table with {columns}."
    assert findings["comparison"].to_list() == [*names, "side effect"], "Four rows, in order."
    marginal, residual, mitigation, _ = findings["estimate"]
    assert abs(residual - marginal - mitigation) < 0.002, "Use only two arms in each comparison."
    assert marginal > 0 and marginal != residual, "Advice adds overreliance: treated minus control."
    assert findings["se"].min() > 0 and findings["se"].n_unique() > 1, "Each row has its own se."


check(check_findings)

# %% [markdown]
# ## Question 7: Spend the budget (20 minutes)
#
# The real study has two arms, and asks whether a subtler reminder lowers the weight of advice by
# $d = 0.4$. You have 600 dollars. A person costs 2 dollars, plus 25 cents for each trial.
#
# First set `rho` to the ICC of the weight of advice in the pilot's `assisted` arm. Drop the
# undefined weights, then keep each person's first eight, and leave out anyone with fewer. Then make
# a polars table `designs`, with a row for each of 1, 2, 4, 8, 16 and 32 trials. Its columns are
# `trials`; `per_arm`, the most people in each arm that you can afford; and their simulated `power`.
# Last, set `schedule` to the order of the arms `"plain"` and `"reminded"` for the most powerful
# design, in blocks of four.
#
# _Points:_ 12

# %%
rho = ...
designs = ...
schedule = ...
print("rho:", rho)
designs


# %% tags=["otter_ignore"]
def check_designs(designs, rho, schedule):
    columns = ["trials", "per_arm", "power"]
    assert getattr(designs, "columns", None) == columns, f"Make a polars table with {columns}."
    assert designs["trials"].to_list() == [1, 2, 4, 8, 16, 32], "One row a design, in order."
    assert designs["per_arm"][0] == 133, "With one trial, 600 dollars buy two arms of 133."
    assert 0 < rho < 1, "rho should lie between 0 and 1. Did a nan get in?"
    assert designs["per_arm"][5] < 133, "More trials leave money for fewer people."
    assert designs["power"][5] < designs["power"][1], "Too few people should cost power."
    best = designs.filter(pl.col("power") == pl.col("power").max())["per_arm"]
    assert len(schedule) / 2 in best.to_list(), (
        "The schedule needs both arms of the most powerful design."
    )


check(check_designs)

# %% [markdown]
# ## Question 8: Report the pilot (written, 15 minutes)
#
# Write about 200 words for a manager. With 95% intervals (the estimate, give or take two standard
# errors), say what the assistant adds to overreliance, whether the reminder helps, what remains,
# and at what price. Say what the pilot cannot tell them. Then recommend one row of `designs`, and
# explain why more trials are not always better.
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Question 9: Design your own (written, 20 minutes)
#
# A school gives its pupils a homework tutor that sometimes explains a wrong method with confidence.
# In about 250 words, design a study in the chapter's three stages: the harm and the arms; the
# users, the mode and the task; and one primary measure. Say what you would randomise and how you
# would use question 2, what you would cluster by, and how you would handle the main ethical
# problem.
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
