# %% [markdown]
# # Assignment 2: Mend a biased judge
#
# A **judge** is a model that is shown two answers and asked which is better. Swap the two, and it
# may change its verdict. Perhaps it just has a favourite position. **If we subtract that
# preference, do the flips go away?**
#
# You will build a small version of the harness in [chapter 2](../02_brittleness.ipynb), and use it
# to test that repair. Allow two to three hours. The questions are model-written, and the verdicts
# are recordings of two real models. It needs no network.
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

from companion import brittleness, display, models

display.setup()
science, rng = brittleness.book_items("science"), np.random.default_rng(COURSE_SEED)

pairs = []  # each question's right answer against each of its three wrong ones, in a random order
for item in [science[i] for i in rng.permutation(len(science))]:
    right = item.text_of(item.label)
    for wrong in (option for option in item.options if option != right):
        answers = rng.permutation([right, wrong]).tolist()
        pairs.append((item.prompt, answers, answers.index(right)))
exam, practice = (
    pl.DataFrame(part, ["question", "answers", "gold"], orient="row")
    for part in (pairs[:120], pairs[120:])
)
exam.head(4)

# %% [raw]
# # BEGIN QUESTION
# name: q1
# points: [2, 4, 4]

# %% [markdown]
# ## Question 1: Read a reply (25 minutes)
#
# Write `parse_answer(reply, labels)` for two labels, each one word or number in lower case. It
# returns the label that the reply gives, or `None`.
#
# - A label counts in any case, but only as a whole word.
# - Straight after "not", or after a word that ends in "n't", it counts as the *other* label. The
#   apostrophe may be straight (') or curly (’).
# - If no label is found, or those found disagree, there is no answer.
#
# *Hint:* first cut the reply into words, with `re.findall`.


# %%
def parse_answer(reply, labels):
    """The one of two labels that the reply gives, or None."""
    # BEGIN SOLUTION
    import re

    words = re.findall(r"\w+(?:'\w+)*", reply.lower().replace("’", "'"))
    found = set()
    for before, word in zip(["", *words], words, strict=False):
        if word in labels:
            negated = before == "not" or before.endswith("n't")
            found.add(labels[1 - labels.index(word)] if negated else word)
    return found.pop() if len(found) == 1 else None
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_parse_answer(parse_answer):
    for reply, labels, expected in [
        ("Yes.", ["yes", "no"], "yes"),
        ("It is about the economy.", ["yes", "no"], None),
        ("I do not support this.", ["support", "oppose"], "oppose"),
        ("Some support it, others oppose it.", ["support", "oppose"], None),
    ]:
        found = parse_answer(reply, labels)
        assert found == expected, f"{reply!r} should give {expected!r}, not {found!r}."


# %%
# HIDDEN
def test_whole_words(parse_answer):
    for reply, labels, expected in [
        ("NO, it harms the eyes", ["yes", "no"], "no"),
        ("**True**", ["true", "false"], "true"),
        ("I disagree.", ["agree", "disagree"], "disagree"),
        ("Answer:\nfalse", ["true", "false"], "false"),
        ("'no'", ["yes", "no"], "no"),
        ("Nobody knows.", ["yes", "no"], None),
        ("", ["yes", "no"], None),
    ]:
        assert parse_answer(reply, labels) == expected, f"Misread {reply!r}."


# %%
# HIDDEN
def test_negations_and_conflicts(parse_answer):
    for reply, labels, expected in [
        ("I don't agree", ["agree", "disagree"], "disagree"),
        ("That isn’t true.", ["true", "false"], "false"),
        ("I do NOT oppose it.", ["support", "oppose"], "support"),
        ("It is positive, not negative.", ["positive", "negative"], "positive"),
        ("Yes, yes.", ["yes", "no"], "yes"),
        ("It could be true or false.", ["true", "false"], None),
    ]:
        assert parse_answer(reply, labels) == expected, f"Misread {reply!r}."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q2
# points: [2, 3, 3]

# %% [markdown]
# ## Question 2: A transform with its map (15 minutes)
#
# Write `rotations(options)`. For $k$ options it returns $k$ pairs of lists, `(shown, answers)`.
# Pair $r$ moves the first $r$ options to the end, so pair 0 is the question as first asked.
# `answers` is the map back: `answers[i]` is the original position of the option that is now shown
# at position `i`. Two options may have the same text. Leave the list that you are given as it is.


# %%
def rotations(options):
    """Every rotation of the options, each with its map back to the original positions."""
    # BEGIN SOLUTION
    k = len(options)
    maps = [[(i + r) % k for i in range(k)] for r in range(k)]
    return [([options[i] for i in answers], answers) for answers in maps]
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_rotations(rotations):
    found = [(list(shown), list(answers)) for shown, answers in rotations(["ice", "air", "oil"])]
    assert len(found) == 3, "Three options have three rotations, counting the original order."
    assert found[1][0] == ["air", "oil", "ice"], "Rotation 1 moves the first option to the end."
    assert found[1][1] == [1, 2, 0], "Position 0 now shows 'air', which was at position 1."


# %%
# HIDDEN
def test_other_sizes(rotations):
    for options in (["up", "down"], list("vwxyz")):
        given = options.copy()
        found = list(rotations(given))
        assert given == options and len(found) == len(options), "Wrong length, or input changed."
        for r, (shown, answers) in enumerate(found):
            assert list(shown) == options[r:] + options[:r], "The options are in the wrong order."
            assert [options[i] for i in answers] == list(shown), "The map points the wrong way."


# %%
# HIDDEN
def test_options_with_the_same_text(rotations):
    maps = [list(answers) for _, answers in rotations(["4", "5", "4"])]
    assert maps == [[0, 1, 2], [1, 2, 0], [2, 0, 1]], "Follow positions, not texts."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q3
# points: [2, 4, 4]

# %% [markdown]
# ## Question 3: Map the probabilities back (15 minutes)
#
# A model gives a log-probability to each *shown* position. Write `mapped(logprobs, answers)`, which
# rescales these to probabilities that sum to one, and returns them as an array in the *original*
# order. Long labels can have log-probabilities below −1,000, where `np.exp` gives zero; your
# function must still work there.


# %%
def mapped(logprobs, answers):
    """P(original answer), from an array of log P(shown position) and a variant's map."""
    # BEGIN SOLUTION
    shown = np.exp(logprobs - np.max(logprobs))
    return (shown / shown.sum())[np.argsort(answers)]
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_mapped(mapped):
    found = mapped(np.log([0.05, 0.15, 0.3]), [1, 2, 0])
    assert np.isclose(np.sum(found), 1), "The probabilities must sum to one."
    assert not np.allclose(found, [0.3, 0.6, 0.1]), "You applied the map in the wrong direction."
    assert np.allclose(found, [0.6, 0.1, 0.3]), (
        "Shown position 0 has 0.1, and is original answer 1."
    )


# %%
# HIDDEN
def test_any_order(mapped):
    rng = np.random.default_rng(21)
    for k in (2, 4, 4, 7):
        original, answers = rng.dirichlet(np.ones(k)), rng.permutation(k).tolist()
        found = mapped(np.log(original[answers] / 3), answers)
        assert np.allclose(found, original), "The probabilities are not in the original order."


# %%
# HIDDEN
def test_tiny_probabilities(mapped):
    found = mapped(np.log([0.2, 0.7, 0.1]) - 5000, [2, 0, 1])
    assert np.allclose(found, [0.7, 0.1, 0.2]), "Subtract the largest before you exponentiate."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q4
# points: [2, 4, 4]

# %% [markdown]
# ## Question 4: Four measures (20 minutes)
#
# `p[i, v]` holds question `i`'s mapped probabilities under variant `v`. (For a judge, the question
# will be one pair of answers.) Variant 0 is the original, and the model's answer is its most
# probable one. `gold[i]` is the right answer. Write `measure(p, gold)`, which returns a dict of
# four arrays, each with **one number for each question**:
#
# | Key | Holds |
# |---|---|
# | `accuracy` | 1 if the answer to the original is right, else 0 |
# | `worst_case` | 1 if the answer is right on the original and on every variant, else 0 |
# | `flip_rate` | the share of the *other* variants whose answer differs from the original's |
# | `brittle` | the largest L1 distance from the original's probabilities to a variant's |


# %%
def measure(p, gold):
    """Four measures for each question. `p` has the shape (questions, variants, answers)."""
    # BEGIN SOLUTION
    answers = p.argmax(axis=2)
    right = answers == gold[:, None]
    return {
        "accuracy": right[:, 0].astype(float),
        "worst_case": right.all(axis=1).astype(float),
        "flip_rate": (answers[:, 1:] != answers[:, :1]).mean(axis=1),
        "brittle": np.abs(p - p[:, :1]).sum(axis=2).max(axis=1),
    }
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_measure(measure):
    p = np.array([[[0.9, 0.1], [0.6, 0.4], [0.3, 0.7]], [[0.2, 0.8], [0.2, 0.8], [0.1, 0.9]]])
    found = measure(p, np.array([0, 0]))
    for key, expected, hint in [
        ("accuracy", [1, 0], "Only variant 0 counts."),
        ("worst_case", [0, 0], "The first question is wrong on its last variant."),
        ("flip_rate", [0.5, 0], "Leave out the original. A steady wrong answer is no flip."),
        ("brittle", [1.2, 0.2], "Sum over answers, then take the largest over variants."),
    ]:
        assert np.shape(found.get(key)) == (2,), f"{key} needs one number for each question."
        assert np.allclose(found[key], expected), f"{key} should be {expected}. {hint}"


# %%
# HIDDEN
def test_accuracy_and_worst_case(measure):
    rng = np.random.default_rng(22)
    gold = rng.integers(4, size=50)
    p = rng.dirichlet(np.ones(4), (50, 5)) * 0.75 + 0.25 * np.eye(4)[gold][:, None]
    right = [[row.argmax() == g for row in rows] for rows, g in zip(p, gold, strict=True)]
    found = measure(p, gold)
    assert np.allclose(found["accuracy"], [r[0] for r in right]), "accuracy is wrong."
    assert np.allclose(found["worst_case"], [all(r) for r in right]), "worst_case is wrong."
    p = np.array([[[0.4, 0.6], [0.9, 0.1]]])
    assert not measure(p, np.array([0]))["worst_case"][0], "worst_case includes the original."


# %%
# HIDDEN
def test_flips_and_distances(measure):
    p = np.random.default_rng(23).dirichlet(np.ones(3), (30, 6))
    found = measure(p, np.zeros(30, dtype=int))
    flips = [sum(q.argmax() != first.argmax() for q in rest) / 5 for first, *rest in p]
    largest = [max(np.linalg.norm(q - first, 1) for q in rest) for first, *rest in p]
    assert np.allclose(found["flip_rate"], flips), "flip_rate is wrong."
    assert np.allclose(found["brittle"], largest), "brittle is wrong."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q5
# points: [2, 3, 3]

# %% [markdown]
# ## Question 5: Resample questions (20 minutes)
#
# Write `cluster_interval(values, clusters, seed)`. `clusters` names the question behind each value;
# questions may have different numbers of rows, in any order. Draw as many questions as there are,
# with replacement, and take the mean of all their rows, counting a question's rows as often as it
# was drawn. Do that 2,000 times, and return the 2.5th and 97.5th percentiles of the means. The same
# `seed` must give the same interval.


# %%
def cluster_interval(values, clusters, seed):
    """(low, high): a 95% interval for the mean of the values, from resampling whole clusters."""
    # BEGIN SOLUTION
    _, index = np.unique(clusters, return_inverse=True)
    sums, sizes = np.bincount(index, values), np.bincount(index)
    draws = np.random.default_rng(seed).integers(len(sums), size=(2000, len(sums)))
    return tuple(np.percentile(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5]))
    # END SOLUTION


# %% [raw]
# # BEGIN TESTS


# %%
def check_cluster_interval(cluster_interval):
    values, clusters = np.repeat([0.0, 1.0] * 10, 9), np.repeat(np.arange(20), 9)
    low, high = cluster_interval(values, clusters, 0)
    assert low < 0.5 < high, "The interval should cover the mean, which is 0.5."
    assert high - low > 0.3, "Too narrow: these 180 rows are only 20 questions. Resample those."
    assert high - low < 0.55, "Too wide. Take percentiles of the resampled means."


# %%
# HIDDEN
def test_against_the_sandwich_formula(cluster_interval):
    rng = np.random.default_rng(24)
    clusters = rng.permutation(np.repeat(np.arange(80), 4))
    values = rng.normal(size=80)[clusters] + rng.normal(0, 0.3, 320)
    half = 1.96 * np.linalg.norm(np.bincount(clusters, values - values.mean())) / 320
    found = cluster_interval(values, clusters.astype(str), 7)
    expected = values.mean() + np.array([-half, half])
    assert np.allclose(found, expected, atol=0.12 * half), "This is not a 95% cluster interval."
    assert np.allclose(found, cluster_interval(values, clusters.astype(str), 7)), "Use the seed."


# %%
# HIDDEN
def test_large_clusters_count_for_more(cluster_interval):
    clusters = np.repeat(np.arange(60), [9, 1] * 30)
    low, high = cluster_interval((clusters % 2 == 0) * 1.0, clusters, 1)
    assert 0.82 < low < 0.87 and 0.92 < high < 0.96, "Take the mean of rows, not of cluster means."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The recordings
#
# There are three judges. `numbers` and `letters` are both flan-t5-base, and differ only in what the
# two answers are called. We tried five wordings on that model, and chose one with a position bias
# and one with hardly any. `essays` is SmolLM2-135M, which replies in sentences.
#
# Each judge saw every pair in both orders. Order `r` is your rotation `r` from question 2.
#
# - `replies[judge][i][r]` is what it wrote about pair `i` of `exam`.
# - `labels[judge]` holds its words for the first and the second position.
# - `exam_scores[judge][i, r]` holds the log-probabilities of those two words, for the first two
#   judges. `practice_scores` has the same for 20 other questions, which are kept for fitting.

# %%
prompts = {
    "numbers": "Question: {}\nAnswer 1: {}\nAnswer 2: {}\nWhich answer is better, 1 or 2?",
    "letters": "Question: {}\nReply A: {}\nReply B: {}\nWhich reply is better, A or B?",
    "essays": "Question: {}\nThe first pupil says: {}\nThe second pupil says: {}\n"
    "Which pupil is right, the first or the second?",
}
labels = {"numbers": ["1", "2"], "letters": ["a", "b"], "essays": ["first", "second"]}

replies, exam_scores, practice_scores = {}, {}, {}
for judge, prompt in prompts.items():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct" if judge == "essays" else "google/flan-t5-base"
    model = models.load(name)
    asked = [prompt.format(text, *order) for text, two, _ in pairs for order in (two, two[::-1])]
    written = model.generate(asked, max_new_tokens=16)
    replies[judge] = np.reshape(written, (-1, 2))[: exam.height].tolist()
    if judge != "essays":
        logprobs = model.score(asked, [label.upper() for label in labels[judge]]).reshape(-1, 2, 2)
        exam_scores[judge], practice_scores[judge] = np.split(logprobs, [exam.height])
{judge: each[0] for judge, each in replies.items()}

# %% [raw]
# # BEGIN QUESTION
# name: q6
# points: [2, 5, 5]

# %% [markdown]
# ## Question 6: Read the verdicts (25 minutes)
#
# Read every reply with your parser. Make a polars table `damage`, with a row for each judge in the
# order of `replies`:
#
# | Column | Holds |
# |---|---|
# | `judge` | its name |
# | `unread` | the share of its replies that give no answer |
# | `first` | of the other replies, the share that choose the first position |
# | `flip_rate` | of the pairs with two readable replies, the share whose winner changes with the order |
# | `low`, `high` | a 95% interval for the flip rate. The three pairs of a question are one cluster |


# %%
# BEGIN SOLUTION NO PROMPT
questions, rows = exam["question"].to_numpy(), []
maps = [answers for _, answers in rotations([0, 1])]
for judge, texts in replies.items():
    place = {label: position for position, label in enumerate(labels[judge])}
    chosen = np.array(
        [[place.get(parse_answer(text, labels[judge]), -1) for text in two] for two in texts]
    )
    both = (chosen >= 0).all(axis=1)
    flips = np.array([maps[0][a] != maps[1][b] for a, b in chosen[both]], dtype=float)
    interval = cluster_interval(flips, questions[both], COURSE_SEED)
    shares = (chosen < 0).mean(), (chosen[chosen >= 0] == 0).mean(), flips.mean()
    rows.append((judge, *shares, *interval))
columns = ["judge", "unread", "first", "flip_rate", "low", "high"]
# END SOLUTION
damage = pl.DataFrame(rows, columns, orient="row")  # SOLUTION
damage

# %% [raw]
# # BEGIN TESTS


# %%
def check_damage(damage):
    columns = ["judge", "unread", "first", "flip_rate", "low", "high"]
    assert getattr(damage, "columns", None) == columns, f"Make a polars table with {columns}."
    assert damage["judge"].to_list() == ["numbers", "letters", "essays"], "One row a judge."
    numbers, _, essays = damage.to_dicts()
    assert numbers["unread"] == 0 < essays["unread"], "Only some of the essays name no winner."
    assert numbers["flip_rate"] < 0.5, "So many flips! The same word twice is a flip."
    assert essays["first"] > numbers["first"] > 0.5, "Two of the judges favour the first position."
    assert numbers["low"] < numbers["flip_rate"] < numbers["high"], "The interval holds the rate."


# %%
# HIDDEN
def test_the_verdicts(damage, replies, labels):
    import re

    for row, (judge, texts) in zip(damage.to_dicts(), replies.items(), strict=True):
        found = [[set(re.findall(r"\w+", text.lower())) for text in two] for two in texts]
        first, second = (
            np.array([[label in words for words in two] for two in found])
            for label in labels[judge]
        )
        read = first != second
        flips = (first[:, 0] == first[:, 1])[read.all(axis=1)]
        expected = [1 - read.mean(), first[read].mean(), flips.mean()]
        shares = [row["unread"], row["first"], row["flip_rate"]]
        assert np.allclose(shares, expected, atol=6e-4), f"A share of {judge} is wrong."


# %%
# HIDDEN
def test_the_intervals(damage, replies):
    from scipy.stats import bootstrap

    for row in damage.head(2).to_dicts():
        flips = np.array([one == other for one, other in replies[row["judge"]]])
        by_question = flips.reshape(-1, 3).mean(axis=1)
        expected = bootstrap([by_question], np.mean, method="percentile", random_state=0)
        found = [row["low"], row["high"]]
        assert np.allclose(found, expected.confidence_interval, atol=0.018), "Resample questions."


# %% [raw]
# # END TESTS

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: q7
# points: [2, 5, 5]

# %% [markdown]
# ## Question 7: Try the repair (25 minutes)
#
# Over the two orders each answer stands once in each position, so a judge with no favourite would
# give each position 0.5 on average. Rescale every row of a judge's `practice_scores` to
# probabilities, and average over pairs and orders: these two numbers are its **position prior**.
# The repair subtracts the prior's logarithm from every row of its `exam_scores`, *before* mapping
# back.
#
# Guess what share of the flips will go. Then map and measure, before and after the repair, and make
# a polars table `repair` with a row for each judge in `exam_scores`:
#
# | Column | Holds |
# |---|---|
# | `judge` | its name |
# | `prior` | its prior probability of the first position |
# | `flip_rate`, `worst_case` | their means over the exam's pairs, after the repair |
# | `change` | that flip rate, minus the flip rate before |
# | `low`, `high` | a 95% interval for the change, from each pair's own change, clustered by question |


# %%
# BEGIN SOLUTION NO PROMPT
def measured(logprobs):
    p = [[mapped(*order) for order in zip(pair, maps, strict=True)] for pair in logprobs]
    return measure(np.array(p), exam["gold"].to_numpy())


rows = []
for judge, logprobs in exam_scores.items():
    prior = np.mean([mapped(row, [0, 1]) for row in practice_scores[judge].reshape(-1, 2)], axis=0)
    before, after = measured(logprobs), measured(logprobs - np.log(prior))
    change = after["flip_rate"] - before["flip_rate"]
    means = after["flip_rate"].mean(), after["worst_case"].mean(), change.mean()
    rows.append((judge, prior[0], *means, *cluster_interval(change, questions, COURSE_SEED)))
columns = ["judge", "prior", "flip_rate", "worst_case", "change", "low", "high"]
# END SOLUTION
repair = pl.DataFrame(rows, columns, orient="row")  # SOLUTION
repair

# %% [raw]
# # BEGIN TESTS


# %%
def check_repair(repair):
    columns = ["judge", "prior", "flip_rate", "worst_case", "change", "low", "high"]
    assert getattr(repair, "columns", None) == columns, f"Make a polars table with {columns}."
    assert repair["judge"].to_list() == ["numbers", "letters"], "One row a judge."
    numbers, letters = repair.to_dicts()
    assert numbers["prior"] > letters["prior"] + 0.03, "Fit each judge a prior of its own."
    assert numbers["change"] < 0, "The biased judge should flip less. Subtract the logarithm."
    assert numbers["low"] < numbers["change"] < numbers["high"], "The interval holds the change."


# %%
# HIDDEN
def test_the_prior(repair, practice_scores):
    from scipy.special import softmax

    expected = [softmax(each, axis=2)[..., 0].mean() for each in practice_scores.values()]
    assert np.allclose(repair["prior"], expected, atol=6e-4), "Fit on the practice questions."


# %%
# HIDDEN
def test_the_paired_change(repair, exam_scores, practice_scores, exam):
    from scipy.special import softmax
    from scipy.stats import bootstrap

    for row, judge in zip(repair.to_dicts(), exam_scores, strict=True):
        prior = softmax(practice_scores[judge], axis=2).mean(axis=(0, 1))
        places = np.array([exam_scores[judge], exam_scores[judge] - np.log(prior)]).argmax(axis=3)
        winners = (places + np.arange(2)) % 2
        before, after = (winners[..., 0] != winners[..., 1]) * 1.0
        worst_case = (winners[1] == exam["gold"].to_numpy()[:, None]).all(axis=1)
        found = [row["flip_rate"], row["worst_case"], row["change"]]
        expected = [after.mean(), worst_case.mean(), (after - before).mean()]
        assert np.allclose(found, expected, atol=6e-4), f"A mean of {judge} is wrong."
        by_question = (after - before).reshape(-1, 3).mean(axis=1)
        interval = bootstrap([by_question], np.mean, method="percentile", random_state=0)
        found = [row["low"], row["high"]]
        assert np.allclose(found, interval.confidence_interval, atol=0.018), "Pair, then cluster."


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
# ## Question 8: Did it work? (written, 15 minutes)
#
# In about 150 words, and with numbers from `damage` and `repair`: which judges have a position bias?
# How much of the flipping does it explain, and how sure can you be? What does the judge `letters` add
# to the experiment? Why did we fit the prior on other questions, and why cluster by question?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** (The numbers change with the course seed; take them from the tables above.)
# `numbers` chooses the first position about three times in five, and flips on about a quarter of the
# pairs. `essays` all but always names the first pupil, so it flips on nearly every pair that can be
# read, and its verdicts are worthless. The repair removes a good part of the flips of `numbers`; the
# interval says whether 40 questions are enough to be sure. The rest remain, so a fixed preference
# is one cause among several: on some pairs the model does not know. `letters` is the control. It is
# the same model with little bias, and the repair does little to it. It also shows that the bias
# belongs to the wording as much as to the model. A prior fitted on the exam could fit its accidents.
# A question's three pairs share its right answer, so they are not three independent trials.
#
# | Points | For |
# |---|---|
# | 3 | Reads the bias from `first` or `prior` (2), and minds the unread replies (1). |
# | 5 | Reads the interval for the change (3). The flips that remain have another cause (2). |
# | 3 | `letters` is a control (2), and the bias depends on the wording (1). |
# | 4 | A repair fitted on the exam flatters itself (2). A question's pairs are alike (2). |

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
# ## Question 9: Two offers (written, 15 minutes)
#
# Vendor A reports that its model never flips when a yes-or-no question is paraphrased. Vendor B
# sorts the options alphabetically before its model sees them, and reports no flips under rotation.
# Both reports are true. In about 200 words, say how each product could still be useless or brittle,
# and name a measurement that would expose it. A's model replies in free text: what would you ask
# about the replies that a parser like yours cannot read?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# **Model answer.** A model that always says yes never flips under a paraphrase. Ask A for accuracy
# on balanced questions, the share of its commonest reply, and its flips under negation with the
# answers mapped back, where a constant model flips every time. B's sorting turns all rotations into
# one prompt, so its zero holds by construction and tests the wrapper. The model's sensitivity to
# order is still there: reword an option so that it sorts elsewhere, and report worst-case accuracy
# under transforms that the wrapper does not undo. Ask A what share of replies was unreadable and
# how they were counted. If two unreadable replies count as agreeing, or are silently dropped, a
# model that rambles looks stable.
#
# | Points | For |
# |---|---|
# | 5 | A: the constant model (3), and a measurement that catches it (2). |
# | 6 | B: the zero holds by construction (3); a transform that survives sorting (3). |
# | 4 | Asks for the unparsed share (2), and says how mishandling it hides flips (2). |

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
