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
#' @param type `"shape"` for the peaks, valleys and stretches of evidence, which may overlap
#'   where the summary clips them at the turns; `"coefficients"` for the covariates;
#'   `"curve"` or `"derivative"` for that with its simultaneous band. For a
#'   comparison, `"test"` says whether the curves are equal, and whether they are parallel.
#' @param conf.int,conf.level Whether coefficients come with their intervals, and at what level.
#'   Giving either, or `exponentiate`, makes `"coefficients"` the default `type`.
#' @param exponentiate Give the coefficients as odds, rate or hazard ratios.
#' @param data The data that was fitted; by default the model frame.
#' @param newdata New rows to predict for.
#' @param type.predict The scale of `.fitted`: `"response"` or `"link"`.
#' @param se_fit,interval Add `.se.fit`, and `.lower` and `.upper` as in [predict.ph_regression()].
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
tidy.ph_regression <- function(x, type = c("shape", "coefficients", "curve", "derivative"),
                               conf.int = TRUE, # nolint: object_name_linter.
                               conf.level = 1 - x$alpha, # nolint: object_name_linter.
                               exponentiate = FALSE, ...) {
  if ("parametric" %in% ...names()) { # as mice::pool() does
    fail("A curve cannot be pooled afterwards. Give all the imputations to one fit, as its data.")
  }
  if (missing(conf.int)) no_dots(...) # table makers give it, and pass on options of their own
  x <- current(x)
  if (missing(type) && !(missing(conf.int) && missing(conf.level) && missing(exponentiate))) {
    type <- "coefficients"
  }
  table <- switch(match.arg(type),
    shape = shape_table(x),
    curve = curve_band(x),
    derivative = x$curve,
    coefficients = stats::setNames(
      x$coefficients,
      c("term", "estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")
    )
  )
  if (!missing(conf.level)) {
    if (is.null(table$term)) fail("conf.level is for the coefficients. For the rest, set alpha.")
    table[c("conf.low", "conf.high")] <- stats::confint(x, level = conf.level)
  }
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
    outer <- data.frame(outer_lower = nowhere, outer_upper = nowhere)
    data.frame(kind = kind, location = nowhere, evidence[-1], outer)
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
augment.ph_regression <- function(x, data = NULL, newdata = NULL, se_fit = FALSE,
                                  interval = c("none", "confidence", "prediction"),
                                  conf.level = 1 - x$alpha, # nolint: object_name_linter.
                                  type.predict = "response", ...) { # nolint: object_name_linter.
  no_dots(...)
  x <- current(x)
  interval <- match.arg(interval)
  every_row <- replace(x, "na.action", list(NULL))
  predicted <- stats::predict(every_row, newdata, type.predict, interval, conf.level, se_fit)
  fit <- as.matrix(if (se_fit) predicted$fit else predicted)
  columns <- stats::setNames(columns_of(fit), c(".fitted", ".lower", ".upper")[seq_len(ncol(fit))])
  if (se_fit) columns$.se.fit <- predicted$se.fit
  if (is.null(newdata)) {
    return(augmented(x, data, c(columns, list(.resid = x$residuals))))
  }
  newdata[names(columns)] <- lapply(columns, unname)
  newdata
}

#' @rdname tidy.ph_regression
#' @export
tidy.curve_comparison <- function(x, type = c("shape", "test"), ...) {
  no_dots(...)
  x <- current(x)
  table <- if (match.arg(type) == "test") comparison_test(x) else x$table
  if (is.character(table)) fail(table)
  table
}

#' @rdname tidy.ph_regression
#' @export
tidy.curve_difference <- function(x, type = c("shape", "curve"), ...) {
  no_dots(...)
  current(x)[[if (match.arg(type) == "curve") "band" else "evidence"]]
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
    size <- det(x$bandwidth_matrix)^(0.5 / length(x$axes))
    row$bandwidth <- if (inherits(x$bandwidth, "difftime")) x$bandwidth else size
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
    x$model <- structure(x$model, na.action = NULL)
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
