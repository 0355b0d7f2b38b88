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
#
# _Points:_ 10


# %%
def parse_answer(reply, labels):
    """The one of two labels that the reply gives, or None."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_parse_answer(parse_answer):
    for reply, labels, expected in [
        ("Yes.", ["yes", "no"], "yes"),
        ("It is about the economy.", ["yes", "no"], None),
        ("I do not support this.", ["support", "oppose"], "oppose"),
        ("Some support it, others oppose it.", ["support", "oppose"], None),
    ]:
        found = parse_answer(reply, labels)
        assert found == expected, f"{reply!r} should give {expected!r}, not {found!r}."


check(check_parse_answer)


# %% [markdown]
# ## Question 2: A transform with its map (15 minutes)
#
# Write `rotations(options)`. For $k$ options it returns $k$ pairs of lists, `(shown, answers)`.
# Pair $r$ moves the first $r$ options to the end, so pair 0 is the question as first asked.
# `answers` is the map back: `answers[i]` is the original position of the option that is now shown
# at position `i`. Two options may have the same text. Leave the list that you are given as it is.
#
# _Points:_ 8


# %%
def rotations(options):
    """Every rotation of the options, each with its map back to the original positions."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_rotations(rotations):
    found = [(list(shown), list(answers)) for shown, answers in rotations(["ice", "air", "oil"])]
    assert len(found) == 3, "Three options have three rotations, counting the original order."
    assert found[1][0] == ["air", "oil", "ice"], "Rotation 1 moves the first option to the end."
    assert found[1][1] == [1, 2, 0], "Position 0 now shows 'air', which was at position 1."


check(check_rotations)


# %% [markdown]
# ## Question 3: Map the probabilities back (15 minutes)
#
# A model gives a log-probability to each *shown* position. Write `mapped(logprobs, answers)`, which
# rescales these to probabilities that sum to one, and returns them as an array in the *original*
# order. Long labels can have log-probabilities below −1,000, where `np.exp` gives zero; your
# function must still work there.
#
# _Points:_ 10


# %%
def mapped(logprobs, answers):
    """P(original answer), from an array of log P(shown position) and a variant's map."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_mapped(mapped):
    found = mapped(np.log([0.05, 0.15, 0.3]), [1, 2, 0])
    assert np.isclose(np.sum(found), 1), "The probabilities must sum to one."
    assert not np.allclose(found, [0.3, 0.6, 0.1]), "You applied the map in the wrong direction."
    assert np.allclose(found, [0.6, 0.1, 0.3]), (
        "Shown position 0 has 0.1, and is original answer 1."
    )


check(check_mapped)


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
#
# _Points:_ 10


# %%
def measure(p, gold):
    """Four measures for each question. `p` has the shape (questions, variants, answers)."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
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


check(check_measure)


# %% [markdown]
# ## Question 5: Resample questions (20 minutes)
#
# Write `cluster_interval(values, clusters, seed)`. `clusters` names the question behind each value;
# questions may have different numbers of rows, in any order. Draw as many questions as there are,
# with replacement, and take the mean of all their rows, counting a question's rows as often as it
# was drawn. Do that 2,000 times, and return the 2.5th and 97.5th percentiles of the means. The same
# `seed` must give the same interval.
#
# _Points:_ 8


# %%
def cluster_interval(values, clusters, seed):
    """(low, high): a 95% interval for the mean of the values, from resampling whole clusters."""
    raise NotImplementedError


# %% tags=["otter_ignore"]
def check_cluster_interval(cluster_interval):
    values, clusters = np.repeat([0.0, 1.0] * 10, 9), np.repeat(np.arange(20), 9)
    low, high = cluster_interval(values, clusters, 0)
    assert low < 0.5 < high, "The interval should cover the mean, which is 0.5."
    assert high - low > 0.3, "Too narrow: these 180 rows are only 20 questions. Resample those."
    assert high - low < 0.55, "Too wide. Take percentiles of the resampled means."


check(check_cluster_interval)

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
#
# _Points:_ 12

# %%
damage = ...
damage


# %% tags=["otter_ignore"]
def check_damage(damage):
    columns = ["judge", "unread", "first", "flip_rate", "low", "high"]
    assert getattr(damage, "columns", None) == columns, f"Make a polars table with {columns}."
    assert damage["judge"].to_list() == ["numbers", "letters", "essays"], "One row a judge."
    numbers, _, essays = damage.to_dicts()
    assert numbers["unread"] == 0 < essays["unread"], "Only some of the essays name no winner."
    assert numbers["flip_rate"] < 0.5, "So many flips! The same word twice is a flip."
    assert essays["first"] > numbers["first"] > 0.5, "Two of the judges favour the first position."
    assert numbers["low"] < numbers["flip_rate"] < numbers["high"], "The interval holds the rate."


check(check_damage)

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
#
# _Points:_ 12

# %%
repair = ...
repair


# %% tags=["otter_ignore"]
def check_repair(repair):
    columns = ["judge", "prior", "flip_rate", "worst_case", "change", "low", "high"]
    assert getattr(repair, "columns", None) == columns, f"Make a polars table with {columns}."
    assert repair["judge"].to_list() == ["numbers", "letters"], "One row a judge."
    numbers, letters = repair.to_dicts()
    assert numbers["prior"] > letters["prior"] + 0.03, "Fit each judge a prior of its own."
    assert numbers["change"] < 0, "The biased judge should flip less. Subtract the logarithm."
    assert numbers["low"] < numbers["change"] < numbers["high"], "The interval holds the change."


check(check_repair)

# %% [markdown]
# ## Question 8: Did it work? (written, 15 minutes)
#
# In about 150 words, and with numbers from `damage` and `repair`: which judges have a position bias?
# How much of the flipping does it explain, and how sure can you be? What does the judge `letters` add
# to the experiment? Why did we fit the prior on other questions, and why cluster by question?
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Question 9: Two offers (written, 15 minutes)
#
# Vendor A reports that its model never flips when a yes-or-no question is paraphrased. Vendor B
# sorts the options alphabetically before its model sees them, and reports no flips under rotation.
# Both reports are true. In about 200 words, say how each product could still be useless or brittle,
# and name a measurement that would expose it. A's model replies in free text: what would you ask
# about the replies that a parser like yours cannot read?
#
# _Points:_ 15

# %% [markdown]
# _Type your answer here, replacing this text._

# %% [markdown]
# ## Handing in
#
# Restart the kernel, run all cells, and see that every check says "Passed". Save, and hand in this
# `.ipynb` file. On Binder, download it before you leave: nothing is kept there.
