# %% [markdown]
# # A survey with missing values
#
# **Is diabetes rarer at higher serum zinc, given race, blood pressure and blood lead?** NHANES II
# examined 10,337 US adults, drawn with unequal chances from two PSUs in each of 31 strata. Lead was
# measured in under half of them, and zinc in nine of ten.

# %%
import numpy as np

from phreg import PHRegression, Survey, datasets

people = datasets.load("nhanes2")
print(people.isna().sum().to_string())

# %% [markdown]
# phreg pools imputations, but does not make them: R's mice and statsmodels' `MICEData` do. Here a
# proper hot deck is enough. Each table draws from a new resample of donors who are alike in the
# outcome, blood pressure and race.

# %%
rng = np.random.default_rng(1)


def hot_deck(values):
    donors = rng.choice(values.dropna(), values.count())
    return values.where(values.notna(), rng.choice(donors, len(values)))


alike = people.fillna({"diabetes": 0}).groupby(["diabetes", "high_bp", people["race"] == "white"])
tables = [
    people.assign(**{name: alike[name].transform(hot_deck) for name in ("zinc", "high_lead")})
    for _ in range(20)
]

# %% [markdown]
# The list goes where the table would. All rows stay in it, so that the design is whole; to study
# some of them, add `subset=`.

# %%
res = PHRegression.from_formula(
    "diabetes ~ zinc + race + high_bp + high_lead",
    tables,
    family="binomial",
    survey=Survey(weights="weight", strata="stratum", psu="psu"),
).fit()
print(res.summary())

# %% [markdown]
# A paper wants a table of odds ratios against one reference, the figure and a sentence.

# %%
ratios = res.change([60, 70, 100, 110], reference=85)
print(ratios.round(3).to_string(index=False))
res.plot_fit(reference=85)

low = ratios.iloc[0]
print(
    f"\nThe odds of diabetes fell with serum zinc (p = {res.monotonicity().pvalue:.3f}), "
    "and no rise was shown.\nAgainst 85 µg/dL, the odds ratio at 60 was "
    f"{low.estimate:.2f} (95% CI {low.lower:.2f} to {low.upper:.2f})."
)

# %% [markdown]
# **Conclusion.** Diabetes is commoner at low zinc. The table has no age, which could explain that,
# and the disease itself may lower zinc.
