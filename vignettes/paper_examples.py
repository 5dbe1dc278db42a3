# %% [markdown]
# # The paper's examples, with both methods and SiZer
#
# **Do the published verdicts hold?** Kumar and Dhar find that stopping distance rises with speed,
# with a bandwidth of 15.5 and the barcode [0.398, 0.414].

# %%
import numpy as np

from phreg import PHRegression, datasets

cars = PHRegression.from_formula("dist ~ speed", datasets.load("cars"))
print(cars.fit(method="paper", bandwidth=15.5).barcode())
print(cars.fit().barcode())
print(cars.fit().monotonicity())

# %% [markdown]
# Both methods say "increasing". The default's slope, about 4 feet per mph, is the real one: at so
# wide a bandwidth the paper's is shrunk tenfold.
#
# For the motorcycle data the paper prints two bars on [15, 25], and so denies convexity there.

# %%
crash = PHRegression.from_formula("accel ~ times", datasets.load("mcycle"))
paper = crash.fit(method="paper", bandwidth=2.5, epsilon=0.1)
print(paper.barcode(region=(15, 25)))
print(paper.convexity(region=(15, 25)).verdict)

default = crash.fit()
print(default.convexity(region=(15, 27)).verdict)
comparison = default.compare_sizer([(2, 21), (21, 30), (30, 58)])
print(comparison)
comparison.plot()

# %% [markdown]
# The default and SiZer agree on the valley. The last check is data with no shape at all:

# %%
rng = np.random.default_rng(1)
noise = [PHRegression(rng.normal(size=200), rng.random(200)) for _ in range(40)]
for method in ("paper", "multiscale"):
    claims = sum(model.fit(method).monotonicity().verdict != "inconclusive" for model in noise)
    print(f"{method}: a verdict on {claims} of 40 samples of pure noise")

# %% [markdown]
# **Conclusion.** The published numbers come back. Use `method="paper"` to reproduce them, and the
# default for verdicts that you will publish.
