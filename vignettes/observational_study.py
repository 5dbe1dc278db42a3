# %% [markdown]
# # An observational study
#
# **Does sunshine raise ozone?** `airquality` has daily readings from New York in 1973. Days with
# a missing value are dropped and counted.

# %%
from phreg import PHRegression, datasets

air = datasets.load("airquality")
print(PHRegression.from_formula("Ozone ~ Solar.R", air).fit().monotonicity())

# %% [markdown]
# It seems to. But sunny days are also hot, so add temperature and wind as covariates, and then
# give temperature its turn as the curve.

# %%
print(PHRegression.from_formula("Ozone ~ Solar.R + Temp + Wind", air).fit().monotonicity())
res = PHRegression.from_formula("Ozone ~ Solar.R + s(Temp) + Wind", air).fit()
print(res.summary())
res.plot_fit()

# %% [markdown]
# Once weather is allowed for, the rise with sunshine is no longer shown, which is not proof that
# there is none. The rise with temperature stands.
#
# ## Repeated measures
#
# **Does milk protein recover after its early fall?** `milk` follows 79 cows for up to 19 weeks
# after calving. A cow's readings are alike, so cows are clusters.

# %%
milk = datasets.load("milk")
for groups in (None, "Cow"):
    res = PHRegression.from_formula("protein ~ Time + Diet", milk, groups=groups).fit()
    print(f"groups={groups}: {res.monotonicity().verdict}, {res.modality().statement}")
res.plot_fit()

# %% [markdown]
# **Conclusion.** Protein falls in the first weeks and then levels off. The later recovery is
# shown only if 1,337 readings are taken for 1,337 cows.
