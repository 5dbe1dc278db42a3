# %% [markdown]
# # Choosing a bandwidth
#
# **How much should the eruption times of Old Faithful be smoothed?** The loss charges for every
# bump and rewards prominent ones. The default minimises it near a plug-in bandwidth.

# %%
from phreg import TopologicalKDE, datasets

geyser = datasets.load("faithful")
kde = TopologicalKDE(geyser["eruptions"]).fit()
print(kde.compare())
kde.plot()

# %% [markdown]
# The rules of thumb oversmooth, and most cross-validation leaves a third bump that is noise. For
# correlated columns the kernel is a full matrix:

# %%
both = TopologicalKDE(geyser).fit()
print(both.summary())
print(both.bandwidth_matrix.round(3))
print(both.pdf([[2, 55], [3, 70]]).round(4))
both.plot()

# %% [markdown]
# **Conclusion.** About 0.14 minutes: close to the least smoothing at which only the two real
# modes remain.
