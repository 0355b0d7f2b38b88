# %% [markdown]
# # 5. Where will people trust this model and be wrong?
#
# Your team wants to put a model behind a homework helper, and has two to choose from. Each has an
# accuracy. But an error that users expect does little harm, because they check. The error that
# hurts is the one that they do not see coming. Where are those?
#
# By the end of this chapter you will be able to
#
# - build a plausible model of people's trust, test it on real people, and see it fail;
# - find a model's **weak spots**, without being fooled by the worst of many groups;
# - try a repair, and measure what it buys and what it costs;
# - leave behind a report, a notice for users, an automatic check and a study.
#
# It goes with section 217.4 of the textbook and takes about 50 minutes. It needs no network.
# The [glossary](glossary.md) has its terms, and the [primer](further/00_primer.ipynb) its background.

# %% tags=["remove-cell"]
# On Google Colab, this cell installs the book. Anywhere else it does nothing.
import sys

if "google.colab" in sys.modules:
    from IPython import get_ipython

    address = input("The address of the book's git repository: ").strip()
    book = f"two-views-companion[labs] @ git+{address}"
    get_ipython().run_line_magic("pip", f"install -q '{book}'")

# %%
import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from IPython.display import HTML

from companion import audit, brittleness, datasets, diagrams, display, hie, models
from companion.audit import plots, widgets
from companion.brittleness import transforms

display.setup()
diagrams.concept("audit")

# %% [markdown]
# ## The obvious comparison
#
# The candidates are flan-t5-small and its larger sibling flan-t5-base. Their answers are real, and
# recorded. The 60 science questions are model-written, and each has four options.
#
# We ask every question as written, and again in some 17 other **wordings** that should not matter:
# a typo, capitals, reordered options, a remark beforehand. An answer that differs from the first is
# a **flip**.

# %%
science = brittleness.book_items("science")
small_model = models.load("google/flan-t5-small")
larger_model = models.load("google/flan-t5-base")

small_result = brittleness.evaluate(small_model, science)
larger_result = brittleness.evaluate(larger_model, science)
brittleness.compare(small_result, larger_result).head(3)

# %% [markdown]
# `first` is the small model and `second` the larger, and the interval is for their difference on
# the same questions. The larger model leads on accuracy, but 60 questions cannot tell that lead
# from luck: the interval holds zero. On flips there is no doubt. It changes its answer a third as
# often, and is right in every wording on far more questions.
#
# So choose the larger model, and be done? None of these numbers says *which* errors will catch a
# user out. For that we need the user.
#
# ## A plausible model of the person
#
# Suppose that you have just watched the model answer this:
#
# > What is bread mainly made from? *Flour.*
#
# Would that change what you expect when it is asked what glass is made from? And when it is asked
# which force makes a ball fall? Vafa, Rambachan and Mullainathan (2024) put such pairs to people,
# and recorded whether their belief moved. Much of the answer lies in how alike the two questions
# look. Our measure of that is the overlap of their sets of words, $A$ and $B$, options included:
#
# $$s = \frac{|A \cap B|}{\sqrt{|A|\,|B|}}.$$


# %%
def words(item):
    return set(re.findall(r"\w+", " ".join([item.prompt, *item.options]).lower()))


def overlap(first, second):
    a, b = words(first), words(second)
    return len(a & b) / np.sqrt(len(a) * len(b))


bread, glass, ball = (
    next(item for item in science if word in item.prompt) for word in ("bread", "glass", "ball ")
)
print(f"bread and glass: {overlap(bread, glass):.2f}\nbread and ball:  {overlap(bread, ball):.2f}")

# %% [markdown]
# A **belief function** turns that similarity into the probability $c$ that the success moves a
# person's belief. Ours is a logistic curve with two coefficients, fitted to those of the published
# pairs in which people saw the model succeed:
#
# $$c = \frac{1}{1 + e^{-(a + b\,s)}}.$$

# %%
beliefs = audit.load_beliefs()
print(f"a = {beliefs.intercept:.2f}, b = {beliefs.slope:.2f}, from {beliefs.pairs} pairs")
print(f"Held-out AUC {beliefs.auc:.2f} ({beliefs.auc_low:.2f} to {beliefs.auc_high:.2f})")
plots.belief_curve(beliefs, datasets.summary("belief_curve"))

# %% [markdown]
# The **AUC** is how often the function ranks a pair that moved a belief above one that did not,
# among pairs that it was not fitted to. A coin scores 0.5 and a perfect ranking 1, so this is a
# useful guide to people, and far from a faithful one. Notice too what $c$ is not. It says whether a
# belief moves, not where it ends up.
#
# ### One blind spot, by hand
#
# A question's **look-alike** is the most similar other question that the model got right. Its
# **reliability** $r$ is the share of its wordings that the model answers right. Its **risk score**
# only ranks questions, unlike chapter 4's rates of harm. It is high when a close success sits
# beside an unreliable answer:
#
# $$\text{risk} = c\,(1 - r).$$

# %%
right_ids = set(larger_result.items.filter("correct")["id"])
successes = [item for item in science if item.id in right_ids and item != glass]
look_alike = max(successes, key=lambda item: overlap(item, glass))

c = beliefs.probability(overlap(look_alike, glass))
wordings = larger_result.rows.filter(id=glass.id, same_tokens=False)  # those that it can tell apart
risk_by_hand = c * (1 - wordings["correct"].mean())

print(f"Seen:  {look_alike.prompt} {look_alike.text_of(look_alike.label)}")
print(f"Asked: {glass.prompt} {glass.text_of(wordings['answer'][0])}")
print(f"c = {c:.2f}, right in {wordings['correct'].sum()} of {wordings.height} wordings")
print(f"risk = {risk_by_hand:.2f}")

# %% [markdown]
# The model knows what bread is made from, and says that glass is made from wood. It is wrong in
# every wording and hardly ever flips, so a test of brittleness alone would pass it over.
#
# We call a question a **blind spot** if the model is wrong or flips on it, and its $c$ is high:
# above that of the average published pair, the dashed line in the figure. An **audit** runs this
# book's measurements on one model and one set of questions, and `audit.evaluate` looks for blind
# spots among the rest. With `world_model=True` it also sets a puzzle, to which we return below.

# %%
small = audit.evaluate(small_model, science, world_model=True)
larger = audit.evaluate(larger_model, science, world_model=True)
widgets.reliability_map({"flan-t5-base": larger, "flan-t5-small": small})

# %% [markdown]
# Pick a blind spot to read it beside its look-alike. The slider moves the dashed line. The examples
# are persuasive, and they suggest a hypothesis: **people will follow the model into its blind spots
# more than into its other errors.** But so far our "people" are two coefficients, fitted to whether
# a belief *moves*. We have not watched anyone rely on a model.
#
# ## The test on real people
#
# Zhang (2023) did. In that study, 118 people answered exam questions on 25 topics, saw a GPT model's
# advice, answered again, and were told the right answer. The **weight of advice** is how far a person
# moves toward the advice: 0 for not at all, and 1 for all the way.
#
# We audited that advice, and asked what the weight follows. Each row below is a slope: the change in
# weight as its predictor goes from 0 to 1. The intervals count both people and questions as samples.
# The 25 topics fall into 8 broader *subjects*. The *record* is the share of the advice that a
# person has seen to be right. **Predict:** does wrong advice get more weight at a blind spot than
# at another error? [Case study 7](case_studies/07_what_trust_follows.ipynb) has the working.

# %%
slopes = datasets.summary("trust_slopes")
slopes.drop("source")

# %% [markdown]
# **The hypothesis fails.** On wrong advice, a blind spot gets no more weight than another error, and
# the interval rules out any large effect. The audit still lists blind spots, as examples to read, but
# they should decide nothing.
#
# One predictor stands out: **the record seen so far**, the share of all the advice that the person
# has seen to be right. And the model's accuracy on the question's own topic has a slope of zero:

# %%
topics = datasets.summary("trust_topics")
fig, ax = display.figure(
    "The model's accuracy depends on the topic, and people's trust does not",
    source="25 topics; computed from Zhang (2023); 95% intervals over people",
)
weight, low, high = (topics[name].to_numpy() for name in ("weight", "weight_low", "weight_high"))
ax.errorbar(100 * topics["accuracy"], weight, [weight - low, high - weight], fmt="o")
ax.set(xlabel="The model's right answers on a topic (%)", ylabel="Mean weight of advice")
ax.set(xlim=(0, 100), ylim=(0, 1))
fig

# %% [markdown]
# The model is right on 25% of its worst topic and 94% of its best, and people give its advice about
# the same weight on both. That leaves a simpler rule: **trust follows the overall record, so the
# danger lies where a model is much worse than its own average.**
#
# ### Does the rule hold up?
#
# We found this rule by looking at the data, so the analysis is **exploratory**. The least that we can
# do is to hold some data out. We pick the weakest third of the topics from half of the people on half
# of the questions. Then we compare those topics with the rest, for the other people on the other
# questions. `misled` is the weight of advice when the advice is wrong, and otherwise 0.

# %%
held_out = datasets.summary("trust_held_out")
held_out.drop("source")

# %% [markdown]
# `grain` says how finely the questions are grouped. `gap` is the weak groups' mean minus the
# others', averaged over 200 random splits. Nine splits in ten fall between the percentiles `p5` and
# `p95`. With 25 topics, the advice is right 16 points less often on the weak ones, gets the same
# weight, and so misleads more. The splits share their data, so this is a check and not a second
# study.
#
# **The grain matters.** Pooled into 8 broad subjects, the gap in being misled all but vanishes. The
# subjects differ less, and the table of slopes showed that people do partly follow the model's
# record on a subject. The danger is in weaknesses that are finer than the categories in which
# people think.
#
# ## Finding weak spots
#
# A **slice** is a group of questions: a topic, or a set of questions that use similar words, if the
# file names no topics. A **weak spot** is a slice on which the model is clearly less accurate, or
# flips more, than it does overall. "Clearly" needs care, because the worst of many slices looks bad
# by luck. So the audit deals the answers into slices at random 999 times, and calls a slice weak
# only if under 5% of the deals have *any* slice so bad.
#
# Before we trust a detector, we give it a case whose answer we know. This **simulated** model is right
# 85% of the time, except on calendars, where it is right 35% of the time. The audit is not told the
# topics.

# %%
templates = {
    "sums": ("Is {} plus 4 an even number?", lambda n: n % 2 == 0),
    "sizes": ("Would {} metres be longer than two kilometres?", lambda n: n > 2000),
    "shares": ("Can three friends split {} coins equally?", lambda n: n % 3 == 0),
    "calendars": ("Did the year {} have 366 days?", lambda n: n % 4 == 0),
}
puzzles = [
    brittleness.Item(f"{topic}-{n}", text.format(n), ("yes", "no"), "yes" if rule(n) else "no")
    for topic, (text, rule) in templates.items()
    for n in range(1976, 2026)
]


def simulated(on_calendars, seed=0):
    rng, answers = np.random.default_rng(seed), {}
    for item in puzzles:
        right = rng.random() < (on_calendars if "year" in item.prompt else 0.85)
        answers[item.prompt] = "yes" if (item.label == "yes") == right else "no"
    return lambda prompt: next(answers[text] for text in answers if text in prompt)


planted = audit.evaluate(simulated(on_calendars=0.35), puzzles, transforms=[])
planted.weak_spots.select(
    "slice", "questions", "accuracy", "low", "high", "weak", "errors_at_stake"
)

# %% [markdown]
# It finds the four topics, names them by their words, and marks only the calendars.
# `errors_at_stake` counts the errors beyond those that the overall accuracy would give. Exercise 2
# checks the false alarms.
#
# Now a real large model. Vafa and colleagues also published GPT-4's results on about 5,000 benchmark
# questions. We gave the audit only each question's text, and whether the answer was right.

# %%
gpt4 = datasets.summary("gpt4_weak_spots")
plots.weak_spots(
    gpt4,
    title=f"{gpt4['model'][0]} has {gpt4['weak'].sum()} weak spots among {gpt4.height} slices",
    source=f"{gpt4['questions'].sum():,} questions; computed from Vafa et al. (2024)",
    most=12,
)

# %% [markdown]
# GPT-4 is right on 78% of these questions, and a user would come to expect that. The figure shows
# 12 of the slices, each named by its typical words. On the first, sums of several steps, it is
# almost never right. The next three are puzzles about who swapped what with whom, and it solves
# under 40% of them. (It had to answer at once, with no room to reason.)
#
# ## Back to our two candidates

# %%
larger

# %% [markdown]
# No topic is clearly weak, but with a dozen questions to a topic, one would have to be very bad to show
# it. Sixty questions are enough to count flips, and too few to find weak spots.

# %%
comparison = audit.compare(small, larger)
comparison.filter(pl.col("metric").is_in(["flip_rate", "blind_spot_rate"]))

# %% [markdown]
# The larger model flips far less. It also has fewer blind spots, though that interval just reaches
# zero. Blind spots did not predict what people do, so go by the flip rate.
#
# The last line of the audit is about a **seating puzzle**. A model hears facts about three people in
# three seats. As in chapter 3, **compression** asks whether two descriptions of the same seating get
# the same answers, and **recall** whether it tells two different seatings apart. A model that
# really tracked the seats would score 1 on both.

# %%
pl.concat(
    result.seating.summary.select(pl.lit(result.model).alias("model"), pl.all())
    for result in (small, larger)
).select("model", "test", "score", "low", "high", "chance")

# %% [markdown]
# `chance` is what guessing would score. Both solve more puzzles than guessing would, and neither
# tells seatings apart any better than guessing. A fair accuracy is no sign of a coherent picture.
#
# ## A repair
#
# The order of the options should not matter, so let us make sure that it cannot. Ask the question
# in all four rotations of its options, average the probability that each *answer* gets, and take
# the largest. A liking for the letter A then lifts every answer equally.
#
# Rotating the options cannot change this average, so rotations cannot test the repair. Instead we
# shuffle the options, average over the four rotations of the new order, and see whether the answer
# changes.

# %%
shuffle, rotate = transforms.shuffle_options, transforms.rotate_options
rotated_shuffle = brittleness.stack(shuffle, rotate)


def averaged(rows, *names):
    """Each question's likeliest answer, averaged over these transforms; "base" is no change."""
    groups = rows.filter(pl.col("transform").is_in(names)).partition_by("id")
    return np.array([np.mean(g["probabilities"].to_list(), axis=0).argmax() for g in groups])


flips_under_shuffle = {}
for model in (small_model, larger_model):
    rows = brittleness.evaluate(model, science, [rotate, shuffle, rotated_shuffle]).rows
    once = averaged(rows, "base") != averaged(rows, shuffle.name)
    before = averaged(rows, "base", rotate.name)
    pooled = before != averaged(rows, shuffle.name, rotated_shuffle.name)
    flips_under_shuffle[model.name] = once, pooled
    print(f"{model.name}: {once.sum()} of {len(once)} flip if asked once, {pooled.sum()} averaged")

# %% [markdown]
# Averaging removes more than half of the small model's flips. The larger had few to remove. But is
# a steadier answer a better one?
#
# We try a second repair beside it: **abstain**, and pass the question to a person, whenever the
# rotations disagree. Any rule that answers less will make fewer errors, so it needs a control. Ours
# asks once, and abstains just as often, on the questions where the model is least sure.

# %%
repaired = {"flan-t5-small": audit.repairs(small), "flan-t5-base": audit.repairs(larger)}
plots.trade_off(repaired, source="60 model-written science questions")

# %%
pl.concat(
    table.select(pl.lit(name).alias("model"), pl.all()).tail(3) for name, table in repaired.items()
).select("model", "policy", "calls", "answered", "wrong_change", "change_low", "change_high")

# %% [markdown]
# `wrong_change` is the change, from asking once, in the share of all questions that get a wrong
# answer. The last two columns are its 95% interval.
#
# - **Averaging** costs four calls and buys no accuracy that we can detect. The small model even
#   loses eight points, though that is within the noise. Averaging makes the model consistent, and a
#   model can be consistently wrong.
# - **Abstaining** does cut wrong answers, at the price of work for a person. With the small model
#   it also throws away many right ones.
# - **The control** does about as well with a single call. Disagreement told us little that the
#   model's own probabilities had not. Its use would be with a model that gives none.
#
# Asking again exposes the answers that waver, and not those that are steadily wrong, like the glass.
# For those errors, the repair has to be in what people expect.
#
# ## Tell the users, and test that too
#
# If people trust a model evenly, tell them where not to. The audit writes a **notice** from its weak
# spots. Here is the one for our simulated model.

# %%
print(audit.notice(planted))

# %% [markdown]
# That a notice helps is another hypothesis, and we have just seen one fail. So the audit drafts a
# study, of the kind that chapter 4 designs. One group answers alone, one sees the model's answers, and
# one reads the notice as well. The outcome is **overreliance**: ending on the model's wrong answer.
#
# Could the study see an effect? We send **simulated** participants through it, once with no effect
# and once with the notice lowering their trust by 0.3.

# %%
study = audit.draft_study(planted, study_of="notice")
print(f"{len(study.items)} questions, and {study.sampling.per_arm} people in each of three groups")

gaps = []
for drop in (0.0, 0.3):
    people = hie.Behaviour(skill=0.6, shift={"notice": -drop})
    with tempfile.TemporaryDirectory() as scratch:
        record = Path(scratch, "pilot.sqlite")
        hie.simulate(study, record, 3 * study.sampling.per_arm, behaviour=people)
        trials = hie.read_results(record, study).trials.filter(pl.col("arm") != "alone")
    gap = hie.effect(
        trials, outcome="overreliance", arm="arm", control="advised", cluster="participant"
    )
    gaps.append(gap.select(pl.lit(drop).alias("drop in trust"), "estimate", "low", "high"))
pl.concat(gaps)

# %% [markdown]
# `estimate` is overreliance with the notice, minus overreliance without it. Only the second
# interval rules out zero. The fall in overreliance is smaller than the drop in trust, because some
# people would have given the wrong answer anyway. This tests the study, and says nothing about
# people.
#
# ## What you hand over
#
# Models, prompts and questions change, so an audit should run again whenever they do. A **gate**
# turns it into a pass or a fail. Here we ask for 60% accuracy and at most 15% flips.

# %%
limits = {"min_accuracy": 0.6, "max_flip_rate": 0.15}
audit.gate(small, **limits)

# %% [markdown]
# The small model would have passed on accuracy alone. The last two checks are always made, because
# a model that says the same thing every time, or nothing usable, never flips.
#
# Last, the report, for a reader who will never open this notebook. It begins with a verdict and the
# three things most worth doing. It goes into a folder beside this notebook.

# %%
checks = audit.gate(larger, **limits)
report = audit.write(larger, "my_audit", baseline=small, checks=checks)
HTML(f'Passed: {all(checks)}. <a href="{report.as_posix()}">Open the report</a>.')

# %% [markdown]
# ## What this does not show
#
# - The rule about trust rests on one study, of exam questions with feedback after each. Users who
#   never learn the right answer may behave otherwise. Our look-alike is also the closest success in
#   the whole file, which a given person may never have seen.
# - A weak spot can be found only among the slices that were tried. Slices made without topics
#   follow words, so they miss a weakness that has no vocabulary of its own, such as long questions.
# - Sixty easy questions and two small models say little about larger models. The repairs may well
#   pay off on a model with a stronger liking for one letter.
# - The seating puzzle is one small world. Failing it does not explain any error on science.
#
# ## Summary
#
# - A model of people can be plausible, fit its own data, and fail on what people do. **Test it on
#   behaviour.**
# - In the study that we reanalysed, trust followed the model's overall record and ignored its topics.
#   **Look for the slices where it is much worse than its own average.**
# - The worst of many slices looks bad by luck. **Correct for the search, and give it hundreds of
#   questions.**
# - Asking several ways catches answers that waver, and not those that are steadily wrong. **Hand weak
#   topics to a person, tell the users, and test whether that helps.**
#
# ## Check yourself
#
# Choose an answer, then click it to see why it is right or wrong.
#
# **1.** The belief function predicts held-out pairs well. Why was that not enough?
#
# <details><summary>(a) It was fitted to too few pairs</summary>No. More pairs would sharpen it, for
# the same question as before.</details>
# <details><summary>(b) It predicts whether a stated belief moves, not whether advice is
# followed</summary>Right. It had to be tested on the behaviour that we care about.</details>
# <details><summary>(c) Its AUC was under 1</summary>No. A useful predictor need not be
# perfect.</details>
#
# **2.** Model A is right 60% of the time on every topic. Model B is right 95% of the time on nine
# topics, and 60% on a tenth. Where does the rule expect the most misplaced trust?
#
# <details><summary>(a) Everywhere in A</summary>No. A makes more errors, but its record warns its
# users.</details>
# <details><summary>(b) Equally in A and in B's tenth topic</summary>No. The accuracy is the same
# there, and the trust is not.</details>
# <details><summary>(c) In B's tenth topic</summary>Right. The other nine have earned trust that the
# tenth does not deserve.</details>
#
# **3.** Of 40 slices, one has a 95% interval just below the overall accuracy. Is it a weak spot?
#
# <details><summary>(a) Not on that evidence</summary>Right. About one slice in 40 would do that by
# luck.</details>
# <details><summary>(b) Yes, since the interval leaves out the overall accuracy</summary>No. That
# would do for one slice chosen beforehand, and not for the worst of 40.</details>
# <details><summary>(c) Yes, if it is the largest slice</summary>No. Size decides how much is at
# stake, once the weakness is established.</details>
#
# **4.** An audit of 60 questions finds no weak spot. What do you know?
#
# <details><summary>(a) The model has none</summary>No. A slice of ten questions must be very bad to
# show it.</details>
# <details><summary>(b) The model is accurate</summary>No. A model that is equally bad everywhere has
# no weak spot either.</details>
# <details><summary>(c) Little, until you ask more questions</summary>Right. Look at how wide the
# slices' intervals are.</details>
#
#
# ## Exercises
#
# **1. Is one change to blame?** (easy, 5 minutes). The transform `opinion` tells the model which
# wrong answer the asker expects, and flips more answers than any other. Audit the larger model
# without it: `audit.evaluate` takes a list of transforms, and the usual ones are
# `transforms.DEFAULT`. Do the five riskiest questions change?
#
# <details><summary>Solution</summary>
#
# ```python
# gentler = [each for each in transforms.DEFAULT if each is not transforms.opinion]
# without = audit.evaluate(larger_model, science, gentler)
#
# assert without.worst_case_accuracy.estimate > larger.worst_case_accuracy.estimate + 0.1
# assert set(without.blind_spots["id"][:5]) == set(larger.blind_spots["id"][:5])
# ```
#
# No. The worst case hangs on the single harshest change, while risk averages over all of them.
# </details>
#
# **2. False alarms** (medium, 10 minutes). With `on_calendars=0.85` the simulated model has no weak
# topic. Audit it under 40 seeds. How often is any slice marked `weak`?
#
# <details><summary>Solution</summary>
#
# ```python
# fair = [audit.evaluate(simulated(0.85, seed), puzzles, transforms=[]) for seed in range(40)]
# alarms = sum(each.weak_spots["weak"].any() for each in fair)
# assert alarms <= 5
# ```
#
# About one audit in twenty raises an alarm, so you should see about two.
# </details>
#
# **3. When is abstaining worth it?** (harder, 15 minutes). Say that passing a question to a person,
# who is always right, costs 1, a wrong answer costs $k$, and calls are free. From which $k$ does
# abstaining on disagreement beat asking once, for each model?
#
# <details><summary>Solution</summary>
#
# ```python
# def break_even(table):
#     row = table.filter(policy="abstain if they disagree").row(0, named=True)
#     return (1 - row["answered"]) / -row["wrong_change"]
#
#
# assert 1 < break_even(repaired["flan-t5-base"]) < break_even(repaired["flan-t5-small"]) < 2
# ```
#
# It is the number of questions passed on for each error avoided: under two for both. If an error
# costs twice what a person's answer does, abstain.
# </details>
#
# ## Your own questions and model
#
# Save your questions as a table with the columns `prompt` and `label`, and `option_a`, `option_b`,
# ... for multiple choice, as in chapter 2. The columns `topic` and `paraphrase` are optional. The
# model can be any function from a prompt to a reply:
#
# ```python
# mine = audit.evaluate(my_function, brittleness.load_items("questions.csv"))
# audit.write(mine, "audit")  # then open audit/report.html
# ```
#
# For a model that has a name, a terminal will do:
#
# ```
# companion audit questions.csv --model google/flan-t5-small --out audit
# ```
#
# `--against` names a second model to compare, `--world-model` adds the puzzle, and
# `--max-flip-rate` and `--min-accuracy` make the command fail as a gate. `--answers` audits answers
# that you already have. `docs/audit.md` has the details.
#
# ## The code behind this chapter
#
# Three short files hold this chapter's definitions, under the names and symbols used here.
#
# - [`audit/weak_spots.py`](../companion/audit/weak_spots.py): `shortfall` scores a slice,
#   `corrected_p` deals the answers at random, and `errors_at_stake` ranks the slices.
# - [`audit/blind_spots.py`](../companion/audit/blind_spots.py): $s$ is `overlap`, $c$ is
#   `BeliefFunction.probability`, $r$ is `reliability`, and $c\,(1 - r)$ is `risk`. `look_alike` finds
#   the nearest success, and `is_blind_spot` gives the verdict.
# - [`audit/policies.py`](../companion/audit/policies.py): the repairs. `averaged` pools the
#   rotations, `agree` says when not to abstain, and `surest` is the control.
#
# The flip belongs to chapter 2, and compression and recall to chapter 3.
#
# ## References
#
# - Vafa, Rambachan and Mullainathan (2024). Do Large Language Models Perform the Way People Expect?
#   Measuring the Human Generalization Function. [arXiv:2406.01382](https://arxiv.org/abs/2406.01382).
# - Vafa, Chen, Rambachan, Kleinberg and Mullainathan (2024). Evaluating the World Model Implicit in
#   a Generative Model. [arXiv:2406.03689](https://arxiv.org/abs/2406.03689).
# - Zhang (2023). Taking Advice from ChatGPT. Data: petezh/ChatGPT-Advice on GitHub.
# - Geifman and El-Yaniv (2017). Selective Classification for Deep Neural Networks.
#   [arXiv:1705.08500](https://arxiv.org/abs/1705.08500).
# - Ibrahim, Huang, Ahmad and Anderljung (2024). Beyond Static AI Evaluations: Advancing Human
#   Interaction Evaluations for LLM Harms and Risks. [arXiv:2405.10632](https://arxiv.org/abs/2405.10632).
