# %% [markdown]
# # Comparing groups
#
# **Does diet change the protein in milk, and does it change how that runs after calving?** A
# verdict for each diet cannot say: one may be significant and another not, with no difference
# between them. So test the curves against each other, with cows as clusters.

# %%
from phreg import compare_curves, datasets

milk = datasets.load("milk")
diets = compare_curves("protein ~ Time", milk, by="Diet", groups="Cow")
print(diets.summary())
diets.plot()

# %% [markdown]
# The curves are not equal, but they may be parallel. **Where do they differ, and by how much?**
# The band and the p-values hold over all three pairs of diets, so the pair can be chosen now.

# %%
gap = diets.difference("barley", "lupins")
print(gap.summary())
gap.plot()

# %% [markdown]
# **Does the gap grow?** That is the same test of slope as for one curve. Each group's own fit is
# an ordinary result.

# %%
print(gap.monotonicity())
print(diets["lupins"].monotonicity().evidence)

# %% [markdown]
# **Conclusion.** Cows on barley give milk with more protein than cows on lupins. On every diet
# protein falls in the first weeks, and the gap between diets is not shown to change.
