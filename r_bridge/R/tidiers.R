#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' Fits as data frames
#'
#' @param x A fit, or a verdict.
#' @param type `"shape"` for the peaks, valleys and stretches of evidence; `"coefficients"` for the
#'   covariates; `"derivative"` for the slope with its simultaneous band.
#' @param conf.int Whether coefficients come with their intervals.
#' @param exponentiate Give the coefficients as odds, rate or hazard ratios.
#' @param data The data that was fitted; by default the model frame.
#' @param newdata New rows to predict for.
#' @param ... Not used.
#' @return A data frame. `glance()` has one row, or one a group. `augment()` adds `.fitted` and
#'   `.resid`, or `.cluster`, or `.density`, with `NA` for rows that were dropped.
#' @examples
#' fit <- ph_regression(Ozone ~ Temp + Wind, airquality)
#' tidy(fit)
#' tidy(fit, "coefficients")
#' glance(fit)
#' head(augment(fit, airquality))
#' @export
tidy.ph_regression <- function(x, type = c("shape", "coefficients", "derivative"),
                               conf.int = TRUE, # nolint: object_name_linter.
                               exponentiate = FALSE, ...) {
  no_dots(...)
  x <- current(x)
  table <- switch(match.arg(type),
    shape = shape_table(x),
    derivative = x$curve,
    coefficients = stats::setNames(
      x$coefficients,
      c("term", "estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")
    )
  )
  if (exponentiate) {
    if (x$family == "gaussian" || is.null(table$term)) {
      fail("exponentiate is for the coefficients of a fit with a family or a Surv() response.")
    }
    ratios <- c("estimate", "conf.low", "conf.high")
    table[ratios] <- exp(table[ratios])
  }
  if (conf.int) table else table[setdiff(names(table), c("conf.low", "conf.high"))]
}

shape_table <- function(fit) {
  stretches <- function(evidence, down, up) {
    kind <- c(down, up)[1 + (evidence$sign > 0)]
    nowhere <- evidence$lower[rep(NA_integer_, nrow(evidence))]
    data.frame(kind = kind, location = nowhere, evidence[-1])
  }
  rbind(
    fit$modality$table,
    stretches(fit$monotonicity$table, "falls", "rises"),
    stretches(fit$convexity$table, "bends down", "bends up")
  )
}

#' @rdname tidy.ph_regression
#' @export
glance.ph_regression <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  data.frame(
    monotonicity = x$monotonicity$verdict,
    convexity = x$convexity$verdict,
    x$modality[c("n_peaks", "n_valleys")],
    x[c("bandwidth", "alpha", "method", "cov_type", "nobs")]
  )
}

#' @rdname tidy.ph_regression
#' @export
augment.ph_regression <- function(x, data = NULL, newdata = NULL, ...) {
  no_dots(...)
  x <- current(x)
  if (!is.null(newdata)) {
    newdata$.fitted <- unname(stats::predict(x, newdata))
    return(newdata)
  }
  augmented(x, data, list(.fitted = x$fitted.values, .resid = x$residuals))
}

#' @rdname tidy.ph_regression
#' @export
tidy.curve_comparison <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  x$table
}

#' @rdname tidy.ph_regression
#' @export
glance.curve_comparison <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  cbind(x$table[1], x$table[c("monotonicity", "convexity", "n_peaks", "n_valleys", "nobs")])
}

#' @rdname tidy.ph_regression
#' @export
tidy.phreg_density <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  cbind(mode = seq_len(x$n_modes), x$modes)
}

#' @rdname tidy.ph_regression
#' @export
glance.phreg_density <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  row <- data.frame(x[c("n_modes", "method", "nobs")])
  if (inherits(x, "topological_kde")) {
    row$bandwidth <- det(x$bandwidth_matrix)^(0.5 / ncol(x$model))
  }
  row
}

#' @rdname tidy.ph_regression
#' @export
augment.density_modes <- function(x, data = NULL, ...) {
  no_dots(...)
  x <- current(x)
  augmented(x, data, list(.cluster = factor(x$labels, seq_len(x$n_modes))))
}

#' @rdname tidy.ph_regression
#' @export
augment.topological_kde <- function(x, data = NULL, newdata = NULL, ...) {
  no_dots(...)
  x <- current(x)
  if (is.null(newdata)) {
    return(augmented(x, data, list(.density = stats::predict(x))))
  }
  newdata$.density <- stats::predict(x, newdata)
  newdata
}

#' @rdname tidy.ph_regression
#' @export
tidy.phreg_answer <- function(x, ...) {
  no_dots(...)
  Find(is.data.frame, x)
}
