# %% [markdown]
# # A time series
#
# **Has the level of Lake Huron gone through cycles?** `huron` has its yearly level in feet from
# 1875 to 1972. First take the years as independent, as most smoothers do.

# %%
import matplotlib.pyplot as plt

from phreg import PHRegression, datasets

lake = PHRegression.from_formula("level ~ year", datasets.load("huron"))
naive, res = lake.fit(cov_type="robust"), lake.fit()
print(naive.modality())
print(res.summary())

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.6), sharey=True, layout="constrained")
naive.plot_fit(left)
res.plot_fit(right)

# %% [markdown]
# A lake remembers last year's level. The default detects that, and finds that such memory alone
# could have made the waves. It does not erase real change: the Nile's flow is correlated too.

# %%
nile = PHRegression.from_formula("flow ~ year", datasets.load("nile")).fit()
print(nile.cov_type, nile.monotonicity())
nile.plot_fit()

# %% [markdown]
# **Conclusion.** The Nile's flow fell. A century of Lake Huron cannot tell cycles, or even a
# trend, from persistent noise.
