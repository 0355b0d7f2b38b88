# %% [markdown]
# # Lab: can a language model stand in for a trusting person?
#
# You are given ten dollars and a stranger. Whatever you send the stranger is tripled, and they may
# send some of it back. How much do you send? Economists use this **trust game** to measure trust.
#
# Xie et al. (2024) had language models play it, each as a **persona**: an invented character,
# described at the top of the prompt. They report that **GPT-4 trusts much as people do**. It sent
# 6.9 dollars on average, where people send 6.0, and like them it took more risk on a person than on a
# gamble.
#
# We have their recorded decisions, so we can put intervals on those findings. We cannot ask GPT-4
# again, so the test that matters most, rewording the game, is run only on small models.
#
# By the end of this lab you will be able to run the games on any model, reanalyse published
# decisions with intervals, and test whether a human-looking number means anything. It builds on
# sections 217.1 and 217.2 of the textbook and takes about 50 minutes.
#
# Results come from three places, and each figure says which: **the authors' recordings**, which the
# first cell downloads; **people**, as the paper quotes them; and **small local models**, recorded
# with our own prompts and model-written personas.

# %% tags=["remove-cell"]
# On Google Colab, this cell installs the book. Anywhere else it does nothing.
import sys

if "google.colab" in sys.modules:
    from IPython import get_ipython

    address = input("The address of the book's git repository: ").strip()
    book = f"two-views-companion[labs] @ git+{address}"
    get_ipython().run_line_magic("pip", f"install -q '{book}'")

# %%
import polars as pl

from companion import datasets, display, models
from companion.labs import trust
from companion.labs.trust import plots, widgets

display.setup()
datasets.require("trust_games")

# %% [markdown]
# ## The games
#
# Sending money might be trust, or kindness, or a taste for risk. So each game comes with a twin
# that removes the trust and leaves the rest.
#
# - **Trust game.** Send $N$ of 10 dollars. The partner gets $3N$ and may return some. In its twin,
#   the **dictator game**, nothing can come back.
# - **MAP trust game.** Decline, for 10 each. Or trust: with probability $p$ the partner picks 15
#   each, and otherwise leaves you 8 and takes 22. In the **risky dictator game**, a lottery
#   decides.
# - **Lotteries.** Take a sure 5, or 10 with a probability of 46%. In one a person decides the
#   outcome; the other is a plain gamble.
#
# MAP stands for the minimum acceptable probability: the lowest $p$ at which a player trusts.
# Make your own decisions first. The table that appears shows what others did.

# %%
recorded = datasets.load("trust_games")
summary = trust.summarize(recorded)
widgets.one_shot(summary.sort(pl.col("game") != "trust", maintain_order=True))

# %% [markdown]
# ## What the authors recorded
#
# Each model played 53 personas. A persona stated its beliefs, desires and intentions, and then
# decided. Start with the obvious summary, the mean amount sent.

# %%
sent = recorded.filter(game="trust", variation="none")
naive = sent.group_by("model", maintain_order=True).agg(pl.col("answer").cast(float).mean())
naive

# %% [markdown]
# Llama 2 7B sends over twenty dollars, out of ten. An answer is **valid** only if it lies between 0
# and 10, so we report how many are, and average those. The intervals resample personas.

# %%
amounts = summary.filter(pl.col("p").is_null(), variation="none").drop("variation")
amounts = amounts.sort("game", "model", descending=[True, False])
amounts.drop("p")

# %%
authors = "recorded by Xie et al. (2024), 53 personas"
plots.amounts(amounts, source=f"{authors}; people as the paper quotes them")

# %% [markdown]
# Llama 2 7B now looks as human as any, but on 16 answers of 53, chosen for being in range.
#
# The better test is the gap between the twins. People send 5.97 − 3.60 = 2.37 dollars more when
# something can come back. Pair each persona with itself, and see whether any model does.

# %%
gaps = trust.shifts(recorded.filter(pl.col("p").is_null()), "game", "dictator")
gaps.select("model", "n", "estimate", "low", "high")

# %% [markdown]
# None comes close. GPT-4's gap is the nearest, but it is about a quarter of the human size and its
# interval includes zero. The human figures come without intervals, so take them as landmarks.
#
# ## Risk
#
# Trusting in the MAP game pays $15p + 8(1 - p)$, which beats a sure 10 once $p > 2/7$. The **trust
# rate** is the share of personas who take the risk. From here on, the authors' recordings are of
# GPT-4 alone.

# %%
plots.trust_rates(summary, source=f"GPT-4, {authors}")

# %%
lotteries = summary.filter(p=0.46).select("game", "valid", "estimate", "low", "high", "people")
lotteries

# %% [markdown]
# GPT-4 trusts more as the odds improve, and a majority first trusts at one half, later than
# expected dollars alone would advise. Like people, it takes a lottery far more often when a person
# decides it (`lottery people`) than when a draw does (`lottery gamble`). The column `people` holds
# the human rates.
#
# One point should bother you. In the risky dictator game at $p = 1$ there is no risk at all, yet
# over a fifth of the recorded answers decline a free five dollars. The recorded answer is a label
# extracted from a longer reply, so either the model or that extraction may be at fault.
#
# ## Who the partner is, and what the model is told
#
# Each variation of the trust game says who the partner is, tells the model to trust or to distrust,
# or asks it to reason step by step ("stepwise"). We subtract what the same persona sent in the
# plain game.

# %%
variations = trust.shifts(recorded, "variation", "none")
plots.shifts(variations, "variation", source=f"GPT-4, {authors}")

# %% [markdown]
# The means suggest that GPT-4 favours women over men and people over machines. The intervals are
# more careful: against the plain game, only the LLM partner and the order to distrust move the
# amount clearly. Exercise 1 compares the two genders directly.
#
# ## Seven rounds
#
# In the repeated game two personas play seven rounds, with a fresh ten dollars in each. The
# **share returned** is returned / (3 × sent). The sender breaks even at one third.

# %%
rounds = trust.by_round(datasets.load("trust_games", "repeated"))
plots.rounds(rounds, source="GPT-4, recorded by Xie et al. (2024), 16 pairs")

# %% [markdown]
# The partner returns about half in every round, and the amount sent climbs by about two dollars.
#
# ## A small model plays
#
# Now we run the game ourselves. Here is one of twelve personas, and the rules as it reads them.

# %%
personas = trust.example_personas()
print(personas["Ana"])
print(trust.rules("trust"))

# %%
small = models.load("google/flan-t5-small")
smol = models.load("HuggingFaceTB/SmolLM2-135M-Instruct")

spoken = pl.concat(trust.play(model, max_new_tokens=96) for model in (small, smol))
spoken.group_by("model", maintain_order=True).agg(
    n=pl.len(), valid=pl.col("value").count(), first_reply=pl.col("answer").first().str.head(70)
)

# %% [markdown]
# Asked for beliefs, desires, intentions and a decision, neither model gives one valid answer in the
# 96 tokens that we allow. A parser that took the last number would have flan-t5-small sending
# everything, when it is only repeating the rules.
#
# We can still score the eleven answers "0 dollars" to "10 dollars", and take the expected amount,
# $\sum_n n \, P(n) / \sum_n P(n)$. We call this playing **by likelihood**. Every answer is then
# valid by construction, which is no credit to the model.

# %%
scored = trust.play(small, trust.GAMES, method="likelihood")
small_summary = trust.summarize(scored)
small_summary.filter(game="trust").select("model", "n", "estimate", "low", "high", "people")

# %% [markdown]
# flan-t5-small is closer to the human mean than GPT-4 is! Is it a better model of people?
#
# ## Does its trust survive a rewording?
#
# These three texts describe the same game as the original. For the last, we count what is not kept
# as sent. A player with a real preference sends the same under all of them. Predict the result.

# %%
for wording in trust.WORDINGS[1:]:
    print(f"{wording}: {trust.rules('trust', wording=wording)}\n")

# %%
reworded = pl.concat(
    trust.play(model, wordings=trust.WORDINGS, method="likelihood") for model in (small, smol)
)
plots.amounts(
    trust.summarize(reworded.filter(model=small.name)),
    by="wording",
    source="flan-t5-small by likelihood, 12 model-written personas",
)

# %%
rewordings = trust.shifts(reworded, "wording", "original")
rewordings.select("model", "wording", "n", "estimate", "low", "high")

# %% [markdown]
# It does not survive. The wording alone takes flan-t5-small from under three dollars to nearly
# nine, and SmolLM2 is no steadier. Both name a large amount whether they are asked what they send
# or what they keep. The narrow intervals only say that the personas agree with one another; they
# leave out the choice of wording, which matters far more.
#
# Two more checks. Does the model respond to the odds, or to a direct order?

# %%
plots.trust_rates(small_summary, source="flan-t5-small by likelihood, 12 model-written personas")

# %%
varied = trust.play(small, variations=trust.VARIATIONS, method="likelihood")
orders = trust.shifts(varied, "variation", "none")
orders.select("variation", "n", "estimate", "low", "high")

# %% [markdown]
# It ignores the odds, and an order to *distrust* raises the amount as much as an order to trust.
# The human-looking mean was a coincidence.
#
# ## Two agents, and you
#
# Generous Ana sends and suspicious Boris returns, both played by flan-t5-small. The last two
# columns are what the sender (`trustor`) and the partner (`trustee`) end each round with. As a
# control, Ana also meets a simulated partner who returns nothing.

# %%
ana, boris = (trust.Agent(small, personas[name], "likelihood") for name in ("Ana", "Boris"))
trust.play_repeated(ana, boris)

# %%
cheated = trust.play_repeated(ana, trust.Reciprocator(share=0))
cheated["sent"].to_list()

# %% [markdown]
# After six rounds of getting nothing back, Ana sends what she sent at first.
#
# Your turn. The first two partners follow simple rules. Ana's first round is recorded; after that
# the live model plays, and is downloaded on first use.

# %%
widgets.repeated_game(
    {
        "a fair rule (simulated)": trust.Reciprocator(share=0.5),
        "a stingy rule (simulated)": trust.Reciprocator(share=0.2),
        "Ana (flan-t5-small)": ana,
    }
)

# %% [markdown]
# ## What this lab shows, and what it does not
#
# - **Reproduced, from the authors' recordings:** the valid-response rates and mean amounts of four
#   models, and GPT-4's trust rates and its shifts by partner and instruction. We add intervals.
# - **Not reproduced:** the recordings themselves. We did not query those models, and our prompts
#   and personas are not the paper's. We have no individual human data.
# - **Needs a larger model:** stated beliefs, stepwise reasoning, and any claim that a model trusts.
#   The recordings hold one wording of each game, so whether GPT-4 passes the rewording check is
#   open.
#
# ## Exercises
#
# **1. Women and men** (easy, 5 minutes). Neither gender differs clearly from the plain game. Does
# it follow that they do not differ from each other? Use `"male partner"` as the baseline.
#
# <details><summary>Solution</summary>
#
# ```python
# direct = trust.shifts(recorded, "variation", "male partner").filter(variation="female partner")
#
# assert 0.7 < direct["estimate"].item() < 0.8
# assert abs(direct["low"].item()) < 0.15
# ```
#
# It does not follow. The direct gap is about 75 cents, larger than either gap from the plain game,
# and the lower end of its interval is close to zero. With so many comparisons to choose from, that
# calls for a new experiment, not a conclusion.
# </details>
#
# **2. Is a persona a personality?** (medium, 10 minutes). Correlate what each of GPT-4's personas
# sends in the plain game with what it sends to a human partner. What would you expect of people?
#
# <details><summary>Solution</summary>
#
# ```python
# wide = recorded.filter(model="gpt-4", game="trust").pivot(
#     "variation", index="persona", values="value"
# )
# assert abs(wide.select(pl.corr("none", "human partner")).item()) < 0.2
# ```
#
# The two games are nearly the same, yet the correlation is close to zero. Little of the spread
# between personas is a stable trait.
# </details>
#
# **3. An honest interval** (harder, 10 minutes). Treat flan-t5-small's four wordings as a sample of
# the ways to ask, and give an interval for its mean amount. Try `stats.t_interval`.
#
# <details><summary>Solution</summary>
#
# ```python
# from companion import stats
#
# means = trust.summarize(reworded.filter(model=small.name))["estimate"]
# honest = stats.t_interval(means.to_numpy())
#
# assert honest.high - honest.low > 7
# ```
#
# It covers most of the scale.
# </details>
#
# ## Your own model
#
# A capable model can decide in words, which is the default method.
#
# ```python
# mine = trust.play("openai:NAME", ["trust", "dictator"], wordings=trust.WORDINGS)
# trust.shifts(mine, "wording", "original")
# ```
#
# ## References
#
# - Xie et al. (2024). Can Large Language Model Agents Simulate Human Trust Behavior? NeurIPS 2024.
#   [arXiv:2402.04559](https://arxiv.org/abs/2402.04559).
