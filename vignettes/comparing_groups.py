# %% [markdown]
# # Comparing groups
#
# **Does milk protein fall after calving on every diet?** Fit each diet, with cows as clusters.
# The 5% error rate covers the three diets together.

# %%
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from phreg import compare_curves, datasets

milk = datasets.load("milk")
diets = compare_curves("protein ~ Time", milk, by="Diet", groups="Cow", bandwidth=1.5)
print(diets.summary())
diets.plot()

# %% [markdown]
# Each group's fit is an ordinary result. One shared bandwidth makes the barcodes comparable, and
# the distances between them go straight into scipy's clustering.

# %%
print(diets["lupins"].monotonicity().evidence)
print(diets.distances.round(3))
clusters = fcluster(linkage(squareform(diets.distances)), 2, "maxclust")
print(dict(zip(diets, clusters.tolist(), strict=True)))

# %% [markdown]
# The distances describe and do not test. Set them against the uncertainty of one barcode:

# %%
print(diets["lupins"].conf_set())

# %% [markdown]
# **Conclusion.** On every diet protein falls in the first weeks, and no recovery is shown. The
# shapes are no further apart than their noise.
