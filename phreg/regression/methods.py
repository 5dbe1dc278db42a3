"""Checking a fit's options, and passing the data to the chosen method."""

from typing import Any

from phreg.inputs.options import check_alpha, check_choice, check_positive, method_options
from phreg.regression.data import RegressionData
from phreg.regression.default.steps import fit_multiscale
from phreg.regression.fit import Fit
from phreg.regression.paper.fit import fit_paper
from phreg.smoothing.nadaraya_watson import KERNELS

_DEFAULTS: dict[str, dict[str, Any]] = {
    "multiscale": {"cov_type": "auto", "rng": 0},
    "paper": {
        "epsilon": 0.001,
        "kernel": "gaussian",
        "truncate": False,
        "thicken": False,
        "neighborhood": None,
    },
}


def fit_curve(
    data: RegressionData,
    method: str = "multiscale",
    alpha: float = 0.05,
    bandwidth: Any = None,
    **given: Any,
) -> Fit:
    """Fit with the options of `PHRegression.fit`."""
    options, alpha = method_options(method, _DEFAULTS, **given), check_alpha(alpha)
    if bandwidth is not None:
        bandwidth = data.axis.encode_width(bandwidth, "bandwidth")
    if method == "paper":
        data.axis.need_spacing("method='paper'")
        return fit_paper(data, alpha, bandwidth, **_checked_for_paper(data, options))
    check_choice(
        options["cov_type"], "cov_type", ("auto", "robust", "serial"), "Pass clusters as groups=."
    )
    if data.clusters is not None and options["cov_type"] == "serial":
        raise ValueError(
            "Any correlation within a cluster or PSU is already allowed for. Leave cov_type out."
        )
    return fit_multiscale(data.each(lambda own: own.informative()[0]), alpha, bandwidth, **options)


def _checked_for_paper(data: RegressionData, options: dict[str, Any]) -> dict[str, Any]:
    design: dict[str, Any] = {
        "a survey": data.sampling,
        "imputations": data.imputations or None,
        "covariates": data.covariates,
        "weights": data.weights,
        "groups": data.clusters,
    }
    design["time"] = data.time if data.time_declared else None
    design |= {"absorb": data.absorbed or None, "a link": data.family.linked or None}
    for name, values in design.items():
        if values is not None:
            raise ValueError(
                f"method='paper' covers y ~ x with independent rows, and cannot use {name}. "
                "Use the default method."
            )
    check_choice(options["kernel"], "kernel", KERNELS)
    for name in ("truncate", "thicken"):
        check_choice(options[name], name, (False, True))
    width = options["neighborhood"]
    return options | {
        "epsilon": check_positive(options["epsilon"], "epsilon"),
        "neighborhood": None if width is None else data.axis.encode_width(width, "neighborhood"),
    }
