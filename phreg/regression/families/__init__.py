"""One class a model. It owns its link, likelihood, checks, residuals and labels."""

from typing import Any

from phreg._language import spelled
from phreg.inputs.options import check_choice
from phreg.regression.families.base import Family
from phreg.regression.families.binomial import Binomial, ConditionalLogistic
from phreg.regression.families.cox import Cox
from phreg.regression.families.gaussian import Gaussian
from phreg.regression.families.poisson import Poisson

FAMILIES: dict[str, type[Family]] = {
    own.key: own for own in (Gaussian, Binomial, Poisson, Cox, ConditionalLogistic)
}


def family_of(name: Any, is_survival: bool, has_exposure: bool, has_strata: bool) -> type[Family]:
    """The model that a call asks for."""
    offered = [key for key, own in FAMILIES.items() if not own.relative]
    check_choice(name, "family", offered, "'poisson' allows for a negative binomial's variance.")
    if is_survival and FAMILIES[name].linked:
        raise ValueError("A Surv() response is a Cox model. Leave family out.")
    family = Cox if is_survival else FAMILIES[name]
    if has_exposure and not family.takes_exposure:
        raise ValueError(
            f"{spelled('exposure', 'An offset or exposure')} is covered only for counts, with "
            "family='poisson'. In any other model, enter it as a covariate."
        )
    return family.stratified() if has_strata else family
