# %% [markdown]
# # Counting modes
#
# **How many kinds of eruption has Old Faithful?** Waiting times are rounded to whole minutes, so
# a fine histogram shows many spikes.

# %%
from phreg import DensityModes, datasets

geyser = datasets.load("faithful")
waiting = DensityModes(geyser["waiting"]).fit()
print(waiting.summary())
waiting.plot()

# %% [markdown]
# Two bars outlast counting noise. With both columns, each eruption also gets the label of its
# mode.

# %%
modes = DensityModes.from_formula("~ eruptions + waiting", geyser).fit()
print(geyser.groupby(modes.labels).agg(["mean", "count"]).round(1))
modes.plot()

# %% [markdown]
# **Conclusion.** There are at least two kinds: eruptions of about 2 minutes that go with waits of
# about 55, and eruptions of over 4 minutes that go with waits of about 80.
