#' The shape of a regression curve
#'
#' Fits `y = m(x) + covariates`, and says whether `m` rises, whether it is convex and where its
#' peaks are. The chance of any false claim about slope is at most `alpha`, and likewise for bends.
#'
#' @param formula As in [lm()]. The curve's variable is the first term, or the first in a plain
#'   `s()`:
#'   a number, date, time, duration or ordered factor. The other terms are covariates. A continuous
#'   one gets a spline, of a size that `s(z, df = 4)` or `s(z, k = 5)` may state; `df = 1` is
#'   straight. `strata()` conditions on matched sets, or gives a Cox model several baselines.
#'   Of a response with two labels, the second is the event. `Surv(time, event)` or
#'   `Surv(start, stop, event)` gives a Cox model.
#' @param data A data frame. A list of them, or a `mids` object of the mice package, holds multiple
#'   imputations, which are pooled into one fit by Rubin's rules.
#' @param design A survey's design, from `survey::svydesign()`, in place of `weights` and `groups`.
#'   It holds the data too, unless `data` gives its rows, perhaps imputed. Its first stage is taken
#'   to be drawn with replacement.
#' @param subset,na.action As in [lm()].
#' @param weights Precision weights, such as the trials behind a proportion.
#' @param family The default works on the response's own scale, whatever its distribution.
#'   `binomial` and `poisson` put the curve and the coefficients on the scale of the link,
#'   and allow for overdispersion. The response is as in [glm()], `cbind()` included.
#' @param exposure,offset For `poisson`: the time or population at risk, or its logarithm, which may
#'   also be an `offset()` in the formula.
#' @param absorb Factors whose fixed effects are swept out: one column, or several as `~ a + b`. A
#'   factor of over 100 levels in the formula is absorbed too.
#' @param groups Cluster labels, for repeated measures.
#' @param time Numbers or dates that put the rows in order, for a series whose x is not time.
#'   An absorbed factor with one row a time then gives the clusters.
#' @param ... Options of the fit:
#'   * `method`: `"multiscale"`, or `"paper"` for the procedure of Kumar and Dhar as published,
#'     whose level is only nominal;
#'   * `alpha` (0.05), and `bandwidth`, which gives a kernel's curve but changes no default verdict;
#'   * for the default method, `cov_type` (`"auto"`, `"robust"` or `"serial"`) and the seed `rng`;
#'   * for the paper's, `epsilon`, `kernel`, `truncate`, `thicken` and `neighborhood`.
#' @return A plain list of class `ph_regression`, which works whole after [saveRDS()].
#' @seealso [monotonicity()], [tidy.ph_regression()], [plot.ph_regression()], [compare_curves()]
#' @examples
#' fit <- ph_regression(dist ~ speed, cars)
#' summary(fit)
#' predict(fit, data.frame(speed = 10))
#' risk <- ph_regression(low ~ lwt + smoke, MASS::birthwt, family = binomial)
#' tidy(risk, "coefficients", exponentiate = TRUE)
#' @export
ph_regression <- function(formula, data = NULL, subset, weights,
                          na.action, ..., # nolint: object_name_linter.
                          family = "gaussian", groups, time, absorb, exposure, offset,
                          design = NULL) {
  study <- study_of(data, design, match.call())
  call <- with_passed_names(match.call(), study$tables[[1]], parent.frame())
  terms <- curve_terms(formula, study$tables[[1]], parent.frame())
  tables <- lapply(model_frames(call, terms, study), regression_data, family_name(family))
  model <- tables[[1]]$r
  model$extras <- extra_calls(call, study$tables[[1]], environment(terms))
  options <- fit_options(model$axis, ...)
  plain <- call_python("regression", tables = lapply(tables, `[[`, "python"), options = options)
  fit <- new_regression(plain, model)
  fit$call <- call
  fit
}

fit_options <- function(axis, ...) {
  options <- named_options(...)
  spans <- intersect(names(options), c("bandwidth", "neighborhood"))
  options[spans] <- lapply(options[spans], span_in_seconds, axis)
  options
}

# The model frame holds the `rows` at these positions among those that Python was sent.
new_regression <- function(plain, model, rows = seq_len(nrow(model$model))) {
  fit <- c(format = saved_format, plain, model[names(model) != "absorbed"])
  for (name in c("barcode", "coefficients", "curve", "bandwidth")) {
    fit[[name]] <- as_table(fit[[name]], fit$axis)
  }
  fit[c("band", "certified")] <- lapply(fit[c("band", "certified")], function(plain) {
    if (!is.null(plain)) as_table(plain, fit$axis)
  })
  for (name in c("monotonicity", "convexity", "modality")) {
    fit[[name]]$table <- as_table(fit[[name]]$table, fit$axis)
  }
  if (!is.null(fit$hazards)) fit$hazards <- as_table(fit$hazards$table)
  fit$panels <- as_panels(fit$panels, fit$axis)
  fit$bandwidth <- fit$bandwidth[[1]]
  fit$dropped <- Map(`[`, model$absorbed, fit$dropped)
  fit$absorbed <- Map(`[`, model$absorbed, fit$absorbed)
  by_row <- function(values) {
    values <- as.double(values)
    if (length(values) < length(rows)) values <- values[match(rows, fit$used + 1)]
    `names<-`(values, rownames(fit$model))
  }
  fit[c("fitted.values", "residuals")] <- lapply(fit[c("fitted", "residuals")], by_row)
  fit[c("used", "fitted")] <- NULL
  structure(fit, class = c("ph_regression", "phreg_fit"))
}

# The predictions; with `alpha`, a table of them with their intervals.
predict_frame <- function(fit, frame, alpha = NULL, shape = NULL) {
  if (!nrow(frame)) { # model.matrix() and Python need a row, and this one is all NA
    return(utils::head(predict_frame(fit, frame[1, , drop = FALSE], alpha, shape), 0))
  }
  columns <- list(to_seconds(frame[[fit$curve_name]], fit$axis, fit$curve_name))
  terms <- attr(frame, "terms")
  absorbed <- names(fit$absorbed)
  if (nrow(fit$coefficients)) {
    covariates <- covariate_matrix(terms, frame, fit$curve_name, absorbed, fit$contrasts)
    absent <- setdiff(fit$coefficients$term, colnames(covariates))
    columns <- c(columns, columns_of(covariates), lapply(absent, function(.) columns[[1]] * NA))
  }
  exposure <- exposure_of(frame)
  labels <- absorbed_labels(frame, intersect(absorbed, names(frame)))
  labels <- labels[replace(absorbed, absorbed %in% names(crossed_strata(frame)), NA)]
  predicted <- call_python(
    "predict",
    record = fit$record, columns = lapply(columns, as_nan),
    exposure = if (is.null(exposure)) 1 else as_nan(exposure),
    levels = unname(Map(level_codes, labels, fit$absorbed, absorbed, fit$dropped)),
    alpha = alpha, shape = shape
  )
  if (!is.null(alpha)) {
    return(`rownames<-`(as.matrix(as_table(predicted)), rownames(frame)))
  }
  stats::setNames(replace(as.double(predicted), is.nan(predicted), NA), rownames(frame))
}
