# %% [markdown]
# # A dose and its response
#
# **What concentration of ferulic acid halves the root length of ryegrass?** There are six
# concentrations in steps of two, with three plants each, and six untreated controls. Beside
# `log(conc)`, a dose of zero is the control: it has a level of its own, and comes first.

# %%
import numpy as np

from phreg import PHRegression, datasets

res = PHRegression.from_formula("rootl ~ log(conc)", datasets.load("ryegrass")).fit()
print(res.summary())

# %% [markdown]
# "Convex" says that the levelling off at high doses is shown, and a shoulder at low ones is not. No
# turn is shown, so there is no sign of hormesis, and the curve with just the shown shape only
# falls. No logistic form is assumed.

# %%
res.plot_fit(shape="shown")

# %% [markdown]
# A crossing gives the dose at which the curve reaches a level. Against the control, whose log dose
# is −∞, it gives a benchmark dose, and allows for the control's own error.

# %%
control = res.predict({"conc": [0]})[0]
doses = ["conc", "conc_lower", "conc_upper"]
half = res.crossing(control / 2).iloc[0]
shorter = res.crossing(-2, reference=-np.inf).iloc[0]
print("Half the control's length at {:.2f} mM (95% CI {:.2f} to {:.2f}).".format(*half[doses]))
print("2 cm shorter than the control at {:.2f} mM ({:.2f} to {:.2f}).".format(*shorter[doses]))

# %% [markdown]
# Is there a threshold beyond which the fall stops? A broken line beats a straight one here, as it
# would on any bent curve. That alone is not a threshold:

# %%
print(res.breakpoint().statement)

# %% [markdown]
# **Conclusion.** Roots shorten with the concentration, to half near 3 mM. No threshold is shown.
