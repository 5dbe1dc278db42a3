"""SiZer maps from R's SiZer and feature packages. rpy2 reaches them, unless R is the host."""

from collections.abc import Callable
from typing import Any

import numpy as np

from phreg._arrays import Floats, Ints
from phreg.sizer.map import DOWN, NEITHER, SPARSE, UP
from phreg.smoothing.cells import Rows

# Under reticulate the global environment is the user's, whose own t() would hide R's.
_IN_BASE = "base::local(%s, base::baseenv())"
_LOADS = "function() list(suppressWarnings(requireNamespace('%s', quietly = TRUE)))"
_REGRESSION = """function(x, y, derivative, size) {
    map <- SiZer::SiZer(x, y, derv = derivative, grid.length = size)
    list(map$x.grid, map$h.grid, as.double(t(map$slopes)))
}"""
# feature::SiZer always draws, and under reticulate this is the user's own R session.
_DENSITY = """function(x) {
    device <- grDevices::dev.cur()
    seed <- globalenv()$.Random.seed
    grDevices::pdf(NULL)
    on.exit({
        grDevices::dev.off()
        if (device > 1) grDevices::dev.set(device)
        if (!is.null(seed)) assign(".Random.seed", seed, globalenv())
    })
    map <- feature::SiZer(x)
    list(map$x.grid, map$bw, as.double(map$SiZer))
}"""
_FEATURE_STATES = np.array([SPARSE, NEITHER, UP, DOWN])

# The R package sets this to a function that applies R code to vectors, as `_through_rpy2` does.
host: Callable[..., list[Any]] | None = None


def regression_states(rows: Rows, derivative: int, size: int) -> tuple[Floats, Floats, Ints]:
    """Call ``SiZer::SiZer``, on a unit range because it solves unscaled normal equations."""
    lowest, extent = rows.x[0], np.ptp(rows.x)
    arguments = (rows.x - lowest) / extent, rows.y - rows.y.mean(), derivative, size
    x, h, states = _call("SiZer", _REGRESSION, *arguments)
    return lowest + extent * x, extent * h, states


def density_states(sample: Floats) -> tuple[Floats, Floats, Ints]:
    """Call ``feature::SiZer``."""
    x, h, codes = _call("feature", _DENSITY, sample)
    return x, h, _FEATURE_STATES[codes]


def _call(package: str, function: str, *arguments: Any) -> tuple[Floats, Floats, Ints]:
    run = host or _through_rpy2
    if not np.all(run(_IN_BASE % (_LOADS % package))):
        raise ImportError(
            f"The R package {package} is missing or does not load. "
            f"""Run `Rscript -e 'install.packages("{package}")'`."""
        )
    try:
        x, h, states = map(np.array, run(_IN_BASE % function, *arguments))
    except RuntimeError as error:
        raise ValueError(
            f"{package}::SiZer failed on these data ({str(error).strip()}). "
            "Heavy ties or far outliers are the usual cause."
        ) from None
    return x, h, states.reshape(len(h), len(x)).astype(int)


def _through_rpy2(code: str, *arguments: Any) -> list[Any]:
    try:
        from rpy2 import robjects
    except Exception as error:  # a broken R raises errors of many kinds
        raise ImportError(
            f"This needs R 4.3 or later and rpy2, which failed to load ({error}). In phreg's "
            "folder run `pip install '.[r]'` with R on the PATH, or get both by "
            "`micromamba create -f environment.yml`."
        ) from error
    from rpy2.rinterface_lib.embedded import RRuntimeError

    with robjects.default_converter.context():
        vectors = [robjects.FloatVector(np.atleast_1d(argument) * 1.0) for argument in arguments]
        try:
            return list(map(np.array, robjects.r(code)(*vectors)))
        except RRuntimeError as error:
            raise RuntimeError(error) from None
