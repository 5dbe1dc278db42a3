# %% [markdown]
# # A first analysis
#
# **What happens to a rider's head in a crash?** `mcycle` holds head acceleration (g) against time
# (ms) after a simulated impact. The noise grows many times over, which needs no option.

# %%
from phreg import PHRegression, datasets

res = PHRegression.from_formula("accel ~ times", datasets.load("mcycle")).fit()
print(res.summary())
res.plot()

# %% [markdown]
# The strips under the data mark where a fall and a rise are shown. A fall followed by a rise
# proves a valley, and the green bar is its confidence interval. In the barcode, each bar is a
# local maximum of the slope; the black ones outlast the band.
#
# The smoothed curve also has a hump near 32 ms. Regions may be chosen after looking, so ask:

# %%
print(res.monotonicity(region=(30, None)))
print(res.convexity(region=(25, 45)))

# %% [markdown]
# **Conclusion.** Acceleration falls to a valley near 21 ms and recovers. The recovery levels off,
# but these data are too noisy after 30 ms to show that it overshoots.
