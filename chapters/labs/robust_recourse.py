# %% [markdown]
# # Lab: advice that survives retraining
#
# **A model rejects your loan and tells you what to change. You spend a year changing it. Does the
# promise still hold?**
#
# People expect that it does. But in that year the model was retrained, and the advice described a
# model that no longer exists.
#
# Guo et al. (2022) train a network, RoCourseNet, to give advice that outlasts retraining. They report
# that on three real data sets it **beats the best earlier methods by about 10%** at doing so.
#
# We rebuild their method and run it on their data, with smaller networks and less training. That
# can test whether the gain appears at our scale, and whether it comes from better advice or from
# asking people for more. It cannot confirm or refute their figure. By the end you will be able to
#
# - measure whether advice works today, whether it works after retraining, and what it asks of
#   people;
# - explain how RoCourseNet trains against a shift that has not happened yet;
# - tell a method that gives better advice from one that merely asks for more.
#
# It goes with sections 217.1 (what people expect) and 217.2 (brittleness) and takes about 50
# minutes. Every number below is from our own small networks, unless it is marked as the paper's.
# The lab downloads three published data sets.

# %% tags=["remove-cell"]
# On Google Colab, this cell installs the book. Anywhere else it does nothing.
import sys

if "google.colab" in sys.modules:
    from IPython import get_ipython

    address = input("The address of the book's git repository: ").strip()
    book = f"two-views-companion[labs] @ git+{address}"
    get_ipython().run_line_magic("pip", f"install -q '{book}'")

# %%
from functools import partial

import polars as pl

from companion import datasets, display
from companion.labs import recourse
from companion.labs.recourse import over_seeds, plots, side_by_side

# isort: split
import torch  # after companion, which sets how its threads share the processor

display.setup()
datasets.require("german_credit", "student", "loan")

# %% [markdown]
# ## The idea in two dimensions
#
# We begin with simulated applicants who have only an income and savings, each from 0 to 100. The
# bank trains one model `before` and another `after` its bar rises by 5 points and tilts toward
# income.

# %%
toy = recourse.simulated_problem()
today = recourse.train(toy, "before", robust=False)
later = recourse.train(toy, "after", robust=False)

_, _, held_out, _ = toy.split("before")
rejected = held_out[~today.decide(held_out)]

# %% [markdown]
# A **recourse**, or counterfactual, for an applicant $x$ is a nearby $x'$ that gets the opposite
# decision. The obvious way to find one is to walk uphill on the model's score, and stop on
# approval.

# %%
walked = rejected.clone()
for _ in range(300):
    walked.requires_grad_()
    (slope,) = torch.autograd.grad(today.logit(walked).sum(), walked)
    step = 0.005 * slope / slope.norm(dim=1, keepdim=True)
    walked = torch.where(today.decide(walked)[:, None], walked, walked + step).clamp(0, 1).detach()

# %% [markdown]
# Three numbers describe such advice. Features are scaled to run from 0 to 1.
#
# - **Validity** is the share of recourses that get the wanted decision from today's model $f$.
# - **Robust validity** is the share that get it from a retrained model $f'$.
# - **Proximity** is the mean of $\lVert x' - x \rVert_1$. It is a distance, so lower is better.
#
# Validity will be perfect, by construction. Guess the robust validity.

# %% tags=["nbval-ignore-output"]
naive = {
    "validity": today.decide(walked).float().mean().item(),
    "robust_validity": later.decide(walked).float().mean().item(),
    "proximity": (walked - rejected).abs().sum(1).mean().item(),
}
pl.DataFrame([{"applicants": len(rejected), **naive}])

# %% [markdown]
# Most of the promises are broken. That is no accident: the cheapest recourse lies right on the
# boundary, where the least movement undoes it.
#
# ## RoCourseNet: rehearse the retraining
#
# **CounterNet** replaces the walk with a second network. One encoder feeds the predictor $f$ and a
# generator $g$, which also sees $f$'s hidden layer and writes a recourse in a single pass. With the
# wanted decision $t = 1 - \mathrm{round}(f(x))$, the generator minimises
#
# $$\lambda_2 \, \mathrm{MSE}\big(f(g(x)), t\big) + \lambda_3 \, \mathrm{MSE}\big(x, g(x)\big).$$
#
# MSE is the mean squared error. The first term asks for the wanted decision and the second for a
# small change, and the weights $\lambda_2$ and $\lambda_3$, numbered as in the paper, set the
# balance.
#
# **RoCourseNet** changes who judges the first term. On each batch it does three things.
#
# 1. Update $f$ on the labels.
# 2. **Virtual data shift.** Train a copy of $f$ on $(x + \delta, y)$, and choose the shift
#    $\delta$, at most $\varepsilon = 0.1$ in each feature, so that the copy rejects $g$'s advice as
#    firmly as it can.
# 3. Update $g$ alone, with that hostile copy as the judge.
#
# Three optimisations are nested: $g$ minimises what $\delta$ maximises, and $\delta$ acts only
# through weights that minimise a training loss. Step 2 therefore needs a gradient *through
# training*. Here is that trick on the smallest model there is, $f(x) = \mathrm{sigmoid}(x - b)$,
# where $b$ is the bar.

# %%
x, y = torch.tensor([-1.0, 1.0]), torch.tensor([0.0, 1.0])  # one rejection, one approval
delta = torch.zeros(2, requires_grad=True)
bar = torch.zeros((), requires_grad=True)

for _ in range(2):  # two steps of training, kept in the graph
    loss = ((x + delta - bar).sigmoid() - y).square().mean()
    bar = bar - torch.autograd.grad(loss, bar, create_graph=True)[0]

invalidity = ((0.2 - bar).sigmoid() - 1).square()  # of the advice "reach 0.2"
(direction,) = torch.autograd.grad(invalidity, delta)
print("The most harmful way to move each training point:", direction.sign().tolist())

# %% [markdown]
# Moving both training points up drags the bar up, toward the advice and past it. The library does
# the same with a whole network: $T$ rounds, each of $K = 2$ training steps and one signed step of
# $2.5\,\varepsilon / T$ on $\delta$. It never sees the real later data.
#
# We compare it with three baselines. **Gradient search** is our walk, with a price on distance.
# **ROAR** fits a linear model around the applicant, and searches until every nearby linear model
# approves. CounterNet is RoCourseNet without step 2. The table after the figure adds a control,
# **cautious search**: gradient search told to go on until the model is 99% sure.

# %%
rehearsed = recourse.train(toy, "before", robust=True)
advice = {
    "gradient search": recourse.gradient_search(today, rejected),
    "ROAR": recourse.roar(today, rejected),
    "CounterNet": today.recourse(rejected),
    "RoCourseNet": rehearsed.recourse(rejected),
}
plots.plane(today, later, rejected, advice)

# %% tags=["nbval-ignore-output"]
advice["cautious search"] = recourse.gradient_search(today, rejected, confidence=0.99)
toy_scores = {name: recourse.evaluate(today, rejected, to, [later]) for name, to in advice.items()}
pl.DataFrame({"method": name, **scores} for name, scores in toy_scores.items())

# %% [markdown]
# Both generators overshoot the bar, so both survive a rise of 5 points, and RoCourseNet has nothing
# to show for its longer journey. What if the bar rises further? Here is the robust validity.

# %% tags=["nbval-ignore-output"]
survival = {"method": list(advice)}
for rise in (10, 15, 20):
    stricter = recourse.train(recourse.simulated_problem(rise=rise), "after", robust=False)
    survival[f"rise {rise}"] = [stricter.decide(to).float().mean().item() for to in advice.values()]
pl.DataFrame(survival)

# %% [markdown]
# Now RoCourseNet's advice outlasts CounterNet's. But it does so by sending people farther. Cautious
# search goes about as far, with no rehearsal, and it outlasts CounterNet too. So robustness can be
# bought with distance. Keep that in mind for the real data.
#
# ## One applicant, in dollars
#
# Each published data set comes in subsets: two versions of the German credit data, two schools (GP
# and MS), and four years of loans. We train a model on each, and let the others stand for its
# retrainings.

# %%
problems = {name: recourse.published_problem(name) for name in ("german_credit", "student", "loan")}
for problem in problems.values():
    print(problem)

# %% [markdown]
# Advice must be something that a person could be. Immutable features stay fixed, numbers stay
# within the data's range, counts are whole, and a category has exactly one level. (In training,
# categories are soft, so that gradients flow.) Changing a category adds 2 to the distance.
#
# We take the small-business loans of 2009 as today, and the other years as what could come. With
# one seed, CounterNet and RoCourseNet learn the very same predictor, so they differ only in their
# advice. For this demonstration we raise $\lambda_3$ from 0.1 to 1, which keeps the advice less
# extreme.

# %%
loan = problems["loan"]
counternet = recourse.train(loan, "2009", robust=False, distance_weight=1.0)
rocoursenet = recourse.train(loan, "2009", robust=True, distance_weight=1.0)
by_year = {year: recourse.train(loan, year, robust=False) for year in ("1994", "2001", "2008")}

# %% [markdown]
# The business below is made up, and wants a loan for under a year. Edit it, and read what each
# method tells it to do. A blank cell means no change. Which advice would you rather be given?
#
# Some fields are the lender's codes, which the form spells out. `sector_points` is the data's code
# for the business's industry, and `low_doc` marks a programme for small loans with little paperwork.

# %%
bakery = {
    "state": "OH",
    "urban_rural": "1",
    "new_or_existing": "2",
    "sector_points": "2",
    "low_doc": "N",
    "term_years": 0,
    "employees": 4,
    "jobs_created": 1,
    "jobs_retained": 4,
    "disbursed_usd": 61_500,
    "bank_approved_usd": 61_500,
    "guaranteed_usd": 30_750,
}
methods = {
    "gradient search": partial(recourse.gradient_search, counternet),
    "CounterNet": counternet.recourse,
    "RoCourseNet": rocoursenet.recourse,
}
credit = "a made-up applicant; small networks trained on the loan data of Guo et al. (2022)"
codes = {
    "urban_rural": {"0": "not recorded", "1": "urban", "2": "rural"},
    "new_or_existing": {"0": "not recorded", "1": "existing", "2": "new"},
    "low_doc": {"Y": "yes", "N": "no"},
}
recourse.widgets.applicant(
    counternet, bakery, methods=methods, retrained=by_year, source=credit, meanings=codes
)

# %% [markdown]
# The models of 1994 and 2001 would have approved the business unchanged, so surviving them proves
# nothing. The model of 2008, the year of the financial crisis, is the real test. The advice of
# gradient search and of RoCourseNet fails it by far, and CounterNet's only comes near the line. Read
# the amounts too. Advice can keep every value in range and still be absurd, and none of our three
# measures will say so.
#
# ## Five seeds, three data sets
#
# The project stores the full experiment. For each seed and subset, up to 250 held-out people get a
# recourse from each method. As in the paper, approved people get one too, toward rejection; we
# return to that below. Brackets hold 95% $t$ intervals over five seeds; with so few, they can reach
# past 0 or 1.
#
# First, are the models any good? `majority` is the accuracy of always giving the commoner label.

# %%
grid = recourse.results()
pooled = recourse.pool(grid)
predictors = over_seeds(pooled.filter(method="RoCourseNet"), ["accuracy", "majority"], by=["data"])
side_by_side(predictors)

# %% [markdown]
# The student model is good. The German one barely beats the majority, so its advice explains a weak
# predictor. The loan average hides a special case: in 1994 about 96% of the labels are approvals,
# and the model approves whatever it is shown. No method can reverse it, which caps validity on the
# loans at three quarters.
#
# Now the advice, with each method at its usual setting. "Do nothing" is the control: retrained
# models reverse some decisions unasked.

# %%
measures = ["validity", "robust_validity", "proximity"]
usual = over_seeds(pooled.filter("usual"), measures, by=["data", "n", "method"])
side_by_side(usual)

# %% [markdown]
# Gradient search is the nearest everywhere, and as valid as any. On the student data RoCourseNet is
# the most robust, and also the farthest. On the loans it fails at the first hurdle: fewer than half
# of its recourses work even today. Its generator answers only to the hostile copy, so nothing in
# its loss asks that today's model agree. On German credit, doing nothing already "survives" more
# than half the time, because the two models disagree so often.
#
# ## The same distance for everyone
#
# Each baseline has a dial that trades distance for safety: the confidence at which gradient search
# stops, the radius of ROAR's set of models, and CounterNet's $\lambda_3$. Each setting is a dot,
# and together they trace a curve. If RoCourseNet gives *better* advice, its diamond lies above the
# curve. If it only asks for *more*, it lies on it.

# %%
plots.frontier(pooled, source="small networks trained on the data of Guo et al. (2022)")

# %% [markdown]
# To put a number on it, we read each curve at RoCourseNet's distance, seed by seed, interpolating
# between settings. `gain` is RoCourseNet's lead in robust validity over the baseline's usual
# setting, and `matched_gain` its lead at equal distance, where the baseline's validity is
# `matched_validity`. `distance_gap` is above zero where a baseline never went as far as
# RoCourseNet, and below zero where it never stayed as near. (At a large radius ROAR's search breaks
# down, which gives its lowest dots. We leave such settings out of the match.)

# %%
measures = ["gain", "matched_gain", "matched_validity", "distance_gap"]
gains = over_seeds(recourse.gains(pooled), measures, by=["data", "baseline"])
side_by_side(gains)

# %% [markdown]
# **Does the paper's gain appear?** Its authors report that RoCourseNet beats its baselines by about
# 10%, which we read as 10 points of robust validity. At our scale, that appears on one data set of
# three.
#
# - **Student: yes.** At the usual settings it leads every baseline by more than 10 points on average.
#   But allow gradient search the same distance, and the lead over it shrinks to about 5 points, with an
#   interval that includes zero.
# - **German credit: not shown.** It trails on average, though the seeds disagree so much that every
#   interval of `gain` includes zero. At equal distance, gradient search is clearly better.
# - **Loans: no.** It trails every baseline.
#
# At equal distance, RoCourseNet does not clearly beat plain gradient search on any data set. What
# it keeps is speed: once trained, it answers in one pass, with no search.
#
# ## Only the rejected need recourse
#
# Nobody asks how to get rejected. Here are the same gains for the people whom the model turned
# down.

# %%
turned_down = recourse.pool(grid, who="rejected")
rejected_gains = over_seeds(recourse.gains(turned_down), measures[:2], by=["data", "baseline"])
side_by_side(rejected_gains)

# %% [markdown]
# The conclusion stands: a lead on the student data, none on the loans, and nowhere a clear lead
# over gradient search at equal distance.
#
# ## What this does not show
#
# - **That the paper is wrong.** Our networks are smaller, have no dropout, and train for 300
#   batches, far fewer than the authors use on the loans. We take four of their sixteen loan years,
#   and we fix immutable features. Nothing was tuned for any method.
# - **Real retraining, in the German data.** Its two subsets are the same loans under two codings
#   (exercise 2), so one model's held-out people are also in the other's training data.
# - **Anything about new populations.** The seeds re-split the same rows. The intervals cover the
#   luck of splitting and training, and are not adjusted for the many comparisons.
# - **That the advice can be followed, or would help.** Each feature is kept valid by itself, but a
#   recourse may still guarantee more dollars than it borrows. L1 distance is not effort, and
#   changing what a model looks at need not change whether a loan is repaid.
#
# The lesson reaches past lending. A prompt tuned until it just works on one version of a language
# model is also a point on a boundary, and the next version is the retraining.
#
# ## Exercises
#
# **1. A shift in the other direction** (easy, 5 minutes). Swap the simulated periods, so that the
# bar falls. Predict the robust validity of plain gradient search, then measure it.
#
# <details><summary>Solution</summary>
#
# It is high, though the method has not improved. Robust validity describes a method *and* a shift.
#
# ```python
# refused = held_out[~later.decide(held_out)]
# scores = recourse.evaluate(later, refused, recourse.gradient_search(later, refused), [today])
# assert scores["robust_validity"] > toy_scores["gradient search"]["robust_validity"] + 0.3
# ```
#
# </details>
#
# **2. What shifted in German credit?** (medium, 10 minutes). Load the table with
# `datasets.load("german_credit")`. For each version, count the loans and the share of good
# customers at each `account_status`.
#
# <details><summary>Solution</summary>
#
# The same groups appear under different codes. No small $\delta$ imitates a relabelling.
#
# ```python
# loans = datasets.load("german_credit")
# groups = loans.group_by("version", "account_status").agg(pl.len(), pl.mean("good_customer"))
# original, corrected = (groups.filter(version=v).sort("len") for v in ("original", "corrected"))
# assert original["len"].equals(corrected["len"])
# assert (original["account_status"] != corrected["account_status"]).all()
# ```
#
# </details>
#
# **3. Robustness without the rehearsal** (medium, 10 minutes). In the simulation, only half of
# CounterNet's advice survives a rise of 15 points. Lower its `distance_weight` until most of it does.
# What happens to proximity?
#
# <details><summary>Solution</summary>
#
# ```python
# eager = recourse.train(toy, "before", robust=False, distance_weight=0.003)
# scores = recourse.evaluate(today, rejected, eager.recourse(rejected), [later])
# assert scores["robust_validity"] > 0.9
# assert scores["proximity"] > toy_scores["CounterNet"]["proximity"]
# strict = recourse.train(recourse.simulated_problem(rise=15), "after", robust=False)
# assert strict.decide(advice["CounterNet"]).float().mean() < 0.6
# assert strict.decide(eager.recourse(rejected)).float().mean() > 0.8
# ```
#
# Most of the advice survives, and the applicants pay for it in distance.
#
# </details>
#
# ## Your own data
#
# You need a table with a label (1 for the outcome that people want, and otherwise 0), a column that
# cuts it into periods or sites, and features. `compare` takes about 15 seconds a subset.
#
# ```python
# problem = recourse.read_problem("loans.csv", label="approved", subset="year", immutable=["age"])
# runs = pl.concat(recourse.compare(problem, seed=seed) for seed in range(5))
# plots.frontier(recourse.pool(runs), source="my loans")
# ```
#
# `python scripts/shift_grids.py --lab recourse` remakes the stored experiment.
#
# ## The code behind this lab
#
# Two files hold the methods, as plain functions.
#
# - [rocoursenet.py](../../companion/labs/recourse/rocoursenet.py): `probability` is $f$, `generate`
#   is $g$, `wanted_decision` is $t$, and `generator_loss` is the sum weighted by $\lambda_2$ and
#   $\lambda_3$. `tri_level_training` takes the three steps. Its second is `virtual_data_shift`, which
#   gets a gradient through training from `unroll`.
# - [counterfactuals.py](../../companion/labs/recourse/counterfactuals.py): `validity`,
#   `robust_validity` and `proximity` are the three measures. `search` is gradient search when given
#   `confidence_margin`, and ROAR when given `roar_margin`.
#
# ## References
#
# - Guo, Jia, Chen, Squicciarini and Yadav (2022). RoCourseNet: Robust Training of a Prediction
#   Aware Recourse Model. [arXiv:2206.00700](https://arxiv.org/abs/2206.00700); CIKM 2023. All three data sets are as they prepared
#   them.
# - Guo et al. (2021). CounterNet. [arXiv:2109.07557](https://arxiv.org/abs/2109.07557).
# - Upadhyay, Joshi and Lakkaraju (2021). Towards Robust and Reliable Algorithmic Recourse.
#   [arXiv:2102.13620](https://arxiv.org/abs/2102.13620).
# - Wachter, Mittelstadt and Russell (2017). Counterfactual Explanations without Opening the Black
#   Box. [arXiv:1711.00399](https://arxiv.org/abs/1711.00399).
