#' The modes of a density, and a bandwidth chosen by topology
#'
#' `density_modes()` counts and locates the modes, and labels each row with its mode; the chance
#' of too many is at most `alpha`. `topological_kde()` chooses a Gaussian kernel's bandwidth matrix.
#'
#' @param x A one-sided formula such as `~ a + log(b)`, or a vector, matrix or data frame. Either
#'   way, 1 to 4 columns of numbers, dates or durations.
#' @param data A data frame, if `x` is a formula.
#' @param subset,na.action As in [lm()].
#' @param weights Sampling or importance weights. Their scale does not matter.
#' @param counts How many times each row was seen, for a histogram or a frequency table.
#' @param bounds `c(lower, upper)`, limits that the values cannot pass, or a list of them by column.
#'   By default 0, and 1 or 100 above, is a limit if the rows run up to it and stop.
#' @param period The length of the circle, for angles or hours of the day; or one for each column,
#'   with `NA` for a column that has none.
#' @param ... Options of the fit. `method = "paper"` follows the published procedure.
#'   * `density_modes()`: `alpha`; for the paper's method `delta`, `bins` and `thickening`.
#'   * `topological_kde()`, for the paper's method: `count_weight`, `persistence_weight`,
#'     `homology`, `grid_size`, `steps`, `learning_rate`, `tol` and `progress`.
#' @return A plain list, which works whole after [saveRDS()]. Both hold `n_modes`. The first also
#'   holds `labels`; the second `bandwidth`, `bandwidth_matrix` and `loss`.
#' @examples
#' tidy(density_modes(~ eruptions + waiting, faithful))
#' tidy(density_modes(c(350, 355, 358, 1, 2, 5, 8, 15, 20), period = 360))
#' cuts(density_modes(~waiting, faithful))
#' kde <- topological_kde(~eruptions, faithful)
#' predict(kde, data.frame(eruptions = 2:4))
#' compare_bandwidths(kde)
#' @export
density_modes <- function(x, data = NULL, subset, na.action, ..., # nolint: object_name_linter.
                          weights, counts, bounds = NULL, period = NULL) {
  fit <- fit_density("density_modes", x, data, match.call(), parent.frame(), bounds, period, ...)
  fit$labels <- replace(as.integer(fit$labels) + 1L, fit$labels < 0, NA)
  fit
}

#' @rdname density_modes
#' @export
topological_kde <- function(x, data = NULL, subset, na.action, ..., # nolint: object_name_linter.
                            weights, counts, bounds = NULL, period = NULL) {
  fit <- fit_density("topological_kde", x, data, match.call(), parent.frame(), bounds, period, ...)
  names <- names(fit$axes)
  fit$loss <- as_table(fit$loss)
  fit$bandwidth_matrix <- matrix(fit$bandwidth_matrix, length(names), dimnames = list(names, names))
  widths <- stats::setNames(as_table(fit$bandwidth, time_axis(fit$axes)), names)
  fit$bandwidth <- if (length(widths) == 1 && !is.numeric(widths[[1]])) widths[[1]] else widths
  if (all(vapply(widths, is.numeric, TRUE))) fit$bandwidth <- unlist(widths)
  fit
}

#' @rdname density_modes
#' @param fit For `compare_bandwidths()`, a fit from `topological_kde()`, to table beside the
#'   classical selectors. For `cuts()`, one of `density_modes()` to a single column: its table has
#'   the `location`, `lower` and `upper` of each valley between modes.
#' @export
compare_bandwidths <- function(fit) {
  if (!inherits(fit, "topological_kde")) fail("fit must come from topological_kde().")
  ask(current(fit), "compare")$table
}

#' @rdname density_modes
#' @export
cuts <- function(fit) {
  if (!inherits(fit, "density_modes")) fail("fit must come from density_modes().")
  ask(current(fit), "cuts")$table
}

fit_density <- function(model, x, data, call, env, bounds, period, ...,
                        na.rm = TRUE) { # nolint: object_name_linter.
  if ("design" %in% ...names() || inherits(data, c("mids", "survey.design", "svyrep.design"))) {
    fail("A density takes one data frame, and no design or imputations. For a survey, use weights.")
  }
  if (!na.rm) call$na.action <- quote(stats::na.fail)
  if (!inherits(x, "formula")) {
    data <- as_columns(x)
    x <- stats::as.formula("~.", env)
  }
  data <- as_data(data)
  call <- with_passed_names(call, data, env)
  if (length(x) != 2) fail("A density has no response. Write ~ a + b.")
  terms <- plain_terms(x, data)
  if (any(attr(terms, "order") > 1)) fail("Join the columns of a density by +, as in ~ a + b.")
  terms <- plain_terms(stats::reformulate(attr(terms, "term.labels"), env = environment(x)), data)
  frame <- model_frame(call, terms, data)
  axes <- lapply(frame[!startsWith(names(frame), "(")], axis_of)
  dropped <- rep(NaN, length(stats::na.action(frame)))
  column <- function(name, axis, ends, period) {
    if (!is.null(ends)) ends <- as.list(as_region(ends, list(axis = axis), "bounds"))
    list(
      name = name, values = c(to_seconds(frame[[name]], axis, name), dropped), kind = axis$kind,
      zone = axis$zone, bounds = ends, period = if (!anyNA(period)) span_in_seconds(period, axis)
    )
  }
  bounds <- by_column(if (is.list(bounds)) bounds else list(bounds), names(axes), "bounds")
  period <- by_column(lapply(stats::setNames(seq_along(period), names(period)), function(k) {
    period[[k]]
  }), names(axes), "period")
  design <- lapply(c(weights = "(weights)", counts = "(counts)"), function(name) {
    if (!is.null(frame[[name]])) c(as_numbers(frame[[name]], name), dropped)
  })
  fit <- call_python(
    "density",
    model = model, columns = unname(Map(column, names(axes), axes, bounds, period)),
    design = design, options = named_options(...)
  )
  fit$labels <- fit$labels[seq_len(nrow(frame))]
  fit[c("modes", "barcode")] <- lapply(fit[c("modes", "barcode")], as_table, time_axis(axes))
  fit$n_modes <- nrow(fit$modes)
  fit$panels <- as_panels(fit$panels, time_axis(axes))
  fit[c("format", "axes", "call")] <- list(saved_format, axes, call)
  fit[c("terms", "model")] <- list(attr(frame, "terms"), frame)
  structure(fit, class = c(model, "phreg_density", "phreg_fit"))
}

# One value for each column, from one for all, one each, or some by name.
by_column <- function(values, columns, option) {
  if (!is.null(names(values))) {
    if (!all(names(values) %in% columns)) fail(option, " must name ", toString(columns), ".")
    return(unname(values[columns]))
  }
  if (!length(values) %in% c(0, 1, length(columns))) fail(option, " needs one entry a column.")
  if (length(values)) rep_len(values, length(columns)) else list(NULL)
}

# The axis that times in a fit's tables are shown by.
time_axis <- function(axes) Find(function(axis) axis$kind != "double", axes)

as_columns <- function(x) {
  if (is.atomic(x) && is.null(dim(x))) data.frame(x = x) else as.data.frame(x)
}

#' @rdname phreg-methods
#' @export
predict.topological_kde <- function(object, newdata = NULL, ...) {
  no_dots(...)
  object <- current(object)
  frame <- object$model
  if (is.data.frame(newdata)) {
    frame <- new_frame(object, newdata)
  } else if (!is.null(newdata)) {
    frame <- as_columns(newdata)
    variables <- all.vars(object$terms)
    if (!is.null(colnames(newdata)) && all(variables %in% names(frame))) {
      frame <- new_frame(object, frame)
    }
  }
  names <- names(object$axes)
  if (all(names %in% names(frame))) frame <- frame[names]
  if (length(frame) != length(names)) fail("newdata needs the columns ", toString(names), ".")
  columns <- unname(Map(to_seconds, frame, object$axes, names))
  density <- call_python("predict", record = object$record, columns = lapply(columns, as_nan))
  density <- replace(as.double(density), is.nan(density), NA)
  if (is.null(newdata)) stats::napredict(stats::na.action(object$model), density) else density
}
