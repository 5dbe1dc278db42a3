# %% [markdown]
# # A U-shaped risk
#
# **Is mortality U-shaped in body mass, given age and sex?** `nafld` follows 12,588 adults, with and
# without fatty liver disease, for up to 20 years. A `Surv()` response gives a Cox model, and the
# curve is its log hazard.

# %%
from phreg import PHRegression, datasets

cohort = datasets.load("nafld")
res = PHRegression.from_formula("Surv(futime, status) ~ bmi + age + male", cohort).fit()
print(res.summary())

# %% [markdown]
# A U needs a significant fall and a later significant rise, and both are shown. A spline that dips
# and a test of nonlinearity would not be enough: a risk that only flattens often gives those too.
# Age fails the test of proportional hazards, so its ratio is an average over the 20 years. The
# curve in BMI passes. The figure has hazard ratios against the median, over the adjusted means of
# the data in bins.

# %%
res.plot_fit().set_xlim(14, 60)

# %% [markdown]
# The valley was chosen from the data, so ratios against it are read off the band, which holds for
# all BMI at once:

# %%
valley = res.modality().to_frame().iloc[0]
thin, obese = res.curve([20, 45], reference=valley.location).itertuples()
print(
    f"Adjusted for age and sex, mortality fell and then rose with BMI (p = {valley.pvalue:.1g}).\n"
    f"It was lowest near {valley.location:.0f} "
    f"(95% interval {valley.lower:.0f} to {valley.upper:.0f}).\n"
    f"Against that, the hazard ratio was {thin.estimate:.1f} at a BMI of 20 "
    f"({thin.lower:.1f} to {thin.upper:.1f})\n"
    f"and {obese.estimate:.1f} at 45 ({obese.lower:.1f} to {obese.upper:.1f})."
)

# %% [markdown]
# **Conclusion.** The risk is U-shaped. Shape is not cause: illness lowers weight, and that may
# explain part of the left arm.
