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
# peak that the true slope is proved to have.
#
# A peak near 32 ms is shown too, but only just: the opening p-value is for the whole sequence of
# turns, and a verdict's is for any rise or fall. Regions may be chosen after looking, so ask about
# each part:

# %%
print(res.monotonicity(region=(None, 21)))
print(res.convexity(region=(24, 45)))

# %% [markdown]
# **Conclusion.** Acceleration falls to a valley near 21 ms, and rebounds. That it then falls again
# is weakly shown, so the interval for the peak is wide.
