#' Standard methods for fits
#'
#' `predict()` gives the mean response (`NA` beyond the data or in a gap), a Cox model's hazard over
#' a typical row's, or a density. `coef()` gives the covariates' coefficients, `vcov()` their
#' covariance and `confint()` their intervals. A Cox model's residuals are martingale residuals.
#' `update()` keeps the curve's variable whenever the new formula's `.` brings it along. The fit is
#' no likelihood, so `logLik()`, `AIC()`, `anova()` and their kin are refused.
#'
#' @param object,x A fit.
#' @param newdata A data frame; by default the fitted rows.
#' @param type The scale of the predictions. Residuals are on that of the response.
#' @param parm The coefficients to give; by default all.
#' @param interval Add limits `lwr` and `upr` for the mean, or for a new row. They hold for one row
#'   at a time, and allow for the bias of smoothing.
#' @param se.fit Return a list of `fit` and its standard errors, `se.fit`.
#' @param shape Predict from the curve that [constrained()] gives.
#' @param level The confidence level.
#' @param complete Has no effect, as no coefficient is ever aliased.
#' @param formula. Changes to the formula, as in [update()].
#' @param evaluate Whether to refit, or only to give the call.
#' @param ... For `update()`, changes to the other arguments. Otherwise not used.
#' @return What the generic usually returns. A summary prints as text.
#' @examples
#' fit <- ph_regression(Ozone ~ Temp + Wind, airquality)
#' coef(fit)
#' head(residuals(fit))
#' confint(update(fit, . ~ . + Solar.R), level = 0.9)
#' predict(fit, data.frame(Temp = 80, Wind = 10), interval = "confidence")
#' @name phreg-methods
NULL

#' @rdname phreg-methods
#' @export
summary.phreg_fit <- function(object, ...) {
  no_dots(...)
  structure(list(text = current(object)$summary), class = "summary.phreg_fit")
}

#' @export
print.summary.phreg_fit <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

#' @rdname phreg-methods
#' @export
print.phreg_fit <- function(x, ...) {
  x <- current(x)
  cat("<", class(x)[1], "> ", deparse1(stats::formula(x)), "\n", sep = "")
  table <- if (inherits(x, "ph_regression")) glance(x) else tidy(x)
  if (inherits(x, "ph_regression")) { # in the summary's words
    table <- table[names(table) != "cov_type"]
    table$noise <- x$record$noise$description
  }
  print(table, row.names = FALSE)
  invisible(x)
}

#' @rdname phreg-methods
#' @importFrom stats nobs
#' @export
nobs.phreg_fit <- function(object, ...) current(object)$nobs

#' @rdname phreg-methods
#' @export
predict.ph_regression <- function(object, newdata = NULL, type = c("response", "link"),
                                  interval = c("none", "confidence", "prediction"),
                                  level = 1 - object$alpha,
                                  se.fit = FALSE, # nolint: object_name_linter.
                                  shape = NULL, ...) {
  no_dots(...)
  object <- current(object)
  interval <- match.arg(interval)
  check_level(level)
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log", cox = "log")
  if (object$record$family == "conditional") links[["binomial"]] <- "log"
  link <- stats::make.link(if (match.arg(type) == "link") links[[object$family]] else "identity")
  if (interval == "none" && !se.fit) {
    if (is.null(newdata) && is.null(shape)) {
      return(link$linkfun(stats::fitted(object)))
    }
    frame <- if (is.null(newdata)) object$model else new_frame(object, newdata)
    predicted <- link$linkfun(predict_frame(object, frame, shape = shape))
    return(if (is.null(newdata)) stats::napredict(object$na.action, predicted) else predicted)
  }
  if (!is.null(shape)) fail("A shape has no interval of its own. See the band of constrained().")
  if (interval == "prediction" && object$family != "gaussian") {
    fail("A fit with a family has no interval for a new row. Use interval = \"confidence\".")
  }
  frame <- if (is.null(newdata)) object$model else new_frame(object, newdata)
  table <- predict_frame(object, frame, 1 - level)
  if (is.null(newdata)) table <- stats::napredict(object$na.action, table)
  column <- function(name) stats::setNames(table[, name], rownames(table))
  fit <- link$linkfun(column("mean"))
  se <- column("mean_se") / link$mu.eta(fit)
  if (interval != "none") {
    ends <- paste0(if (interval == "confidence") "mean" else "obs", c("_ci_lower", "_ci_upper"))
    fit <- cbind(fit, lwr = link$linkfun(column(ends[1])), upr = link$linkfun(column(ends[2])))
  }
  if (se.fit) list(fit = fit, se.fit = se) else fit
}

check_level <- function(level) {
  if (!isTRUE(level > 0 && level < 1)) fail("level must lie between 0 and 1, such as 0.95.")
}

#' @rdname phreg-methods
#' @importFrom stats vcov
#' @export
vcov.ph_regression <- function(object, complete = TRUE, ...) {
  no_dots(...)
  object <- current(object)
  terms <- object$coefficients$term
  matrix(object$record$coefficients$covariance, length(terms), dimnames = list(terms, terms))
}

#' @rdname phreg-methods
#' @export
fitted.ph_regression <- function(object, ...) {
  no_dots(...)
  object <- current(object)
  stats::napredict(object$na.action, object$fitted.values)
}

#' @rdname phreg-methods
#' @export
residuals.ph_regression <- function(object, type = "response", ...) {
  no_dots(...)
  object <- current(object)
  kept <- if (object$family == "cox") "martingale" else "response"
  if (!type %in% c("response", kept)) fail("Only residuals of type \"", kept, "\" are kept.")
  stats::naresid(object$na.action, object$residuals)
}

#' @rdname phreg-methods
#' @export
coef.ph_regression <- function(object, ...) {
  no_dots(...)
  object <- current(object)
  stats::setNames(object$coefficients$estimate, object$coefficients$term)
}

#' @rdname phreg-methods
#' @export
confint.ph_regression <- function(object, parm = object$coefficients$term,
                                  level = 1 - object$alpha, ...) {
  no_dots(...)
  object <- current(object)
  check_level(level)
  table <- object$coefficients
  if (is.character(parm) && length(absent <- setdiff(parm, table$term))) {
    fail("'", absent[1], "' has no coefficient. For the curve, use change() or curve_band().")
  }
  margin <- stats::qt((1 + level) / 2, c(object$record$coefficients$df)) * table$std_error
  limits <- cbind(lower = table$estimate - margin, upper = table$estimate + margin)
  `rownames<-`(limits, table$term)[parm, , drop = FALSE]
}

#' @rdname phreg-methods
#' @importFrom stats formula
#' @export
formula.phreg_fit <- function(x, ...) {
  no_dots(...)
  terms <- current(x)$terms
  curve <- attr(terms, "curve")
  is_plain <- is.null(curve) || attr(terms, "factors")[curve, 1] && !length(attr(terms, "smooth"))
  if (is_plain) stats::formula(terms) else with_curve_first(terms, curve, attr(terms, "smooth"))
}

# The formula of some terms, with the curve's variable in front and s() around any smooth ones.
with_curve_first <- function(terms, curve, smooth) {
  is_plain <- is.na(as.double(attr(terms, "df"))[seq_along(smooth)])
  has_other_smooths <- length(setdiff(smooth[is_plain], curve)) > 0
  labels <- marked_labels(terms, c(if (has_other_smooths) c(curve, smooth), smooth[!is_plain]))
  parts <- apply(attr(terms, "factors") > 0, 2, function(own) paste(labels[own], collapse = ":"))
  parts <- c(union(labels[curve], parts), labels[attr(terms, "offset")])
  stats::reformulate(parts, terms[[2]], env = environment(terms))
}

#' @rdname phreg-methods
#' @importFrom stats update
#' @export
update.phreg_fit <- function(object, formula., ..., evaluate = TRUE) { # nolint: object_name_linter.
  call <- match.call()
  call$evaluate <- NULL
  call[[1]] <- quote(stats::update.default)
  if (!missing(formula.) && inherits(object, "phreg_density")) {
    call$x <- stats::update(stats::formula(object), formula.)
    call$formula. <- NULL
  } else if (!missing(formula.) && !is.null(curve <- attr(current(object)$terms, "curve"))) {
    formula. <- stats::as.formula(formula.) # nolint: object_name_linter.
    terms <- plain_terms(stats::update(stats::formula(object), formula.), NULL)
    curve <- match(marked_labels(object$terms, NULL)[curve], marked_labels(terms, NULL))
    if ("." %in% all.vars(formula.[[length(formula.)]]) && !is.na(curve)) {
      call$formula. <- with_curve_first(terms, curve, attr(terms, "smooth"))
    }
  }
  call <- eval(as.call(c(as.list(call), evaluate = FALSE)), parent.frame())
  if (inherits(object, "curve_screen") && length(call$formula) == 3) call$formula[[2]] <- NULL
  # A fit keeps only the variables that it needs, so any others are the caller's.
  for (name in names(Filter(function(own) inherits(own, "formula"), as.list(call)))) {
    kept <- environment(call[[name]])
    if (!identical(kept, topenv(kept))) {
      environment(call[[name]]) <- list2env(as.list(kept), parent = parent.frame())
    }
  }
  if (evaluate) eval(call, parent.frame()) else call
}

#' @exportS3Method stats::weights
weights.phreg_fit <- function(object, ...) {
  stats::napredict(object$na.action, object$model[["(weights)"]])
}

no_likelihood <- function(object, ...) {
  fail(
    "A phreg fit has no likelihood, deviance or residual degrees of freedom. Test its shape with ",
    "monotonicity(), a covariate with tidy(fit, \"coefficients\"), or groups with compare_curves()."
  )
}

#' @exportS3Method stats::logLik
logLik.phreg_fit <- no_likelihood

#' @exportS3Method stats::anova
anova.phreg_fit <- no_likelihood

#' @exportS3Method stats::deviance
deviance.phreg_fit <- no_likelihood

#' @exportS3Method stats::df.residual
df.residual.phreg_fit <- no_likelihood

#' @exportS3Method stats::extractAIC
extractAIC.phreg_fit <- function(fit, ...) no_likelihood(fit)

#' @exportS3Method stats::family
family.ph_regression <- function(object, ...) {
  name <- current(object)$family
  if (name == "cox") fail("A Cox model has no family.")
  getExportedValue("stats", name)()
}
