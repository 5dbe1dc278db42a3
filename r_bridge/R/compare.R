#' Compare groups' curves
#'
#' Fits each group as [ph_regression()] does, with the error rate held over all groups together,
#' and tests whether the curves are equal and whether they are parallel.
#'
#' @inheritParams ph_regression
#' @param by The column that defines the groups, bare or quoted, or several as `~ a + b`.
#' @param ... Options of [ph_regression()], and `n_jobs` and `progress`.
#' @return A plain list of class `curve_comparison`. `$fits` holds the fit of each group. A group
#'   too small to fit has a note in `tidy()`. `$distances` computes the bottleneck distances between
#'   their barcodes, ready for [hclust()]. [monotonicity()], its kin and `coef()` answer for each
#'   group, and `fitted()` and `residuals()` for each row.
#' @seealso [difference()]
#' @examples
#' comparison <- compare_curves(weight ~ Time, ChickWeight, by = Diet, groups = Chick)
#' tidy(comparison, "test")
#' tidy(comparison)
#' hclust(comparison$distances)
#' @export
compare_curves <- function(formula, data = NULL, by, subset, weights,
                           na.action, ..., # nolint: object_name_linter.
                           family = "gaussian", groups, time, absorb, exposure, offset,
                           design = NULL) {
  if (missing(by)) fail("by must name the column that defines the groups.")
  study <- study_of(data, design, match.call())
  data <- study$tables[[1]]
  call <- with_passed_names(match.call(), data, parent.frame())
  terms <- curve_terms(formula, data, parent.frame())
  frames <- model_frames(call, terms, study)
  by <- toString(names(column_calls(call$by, data, environment(terms))))
  tables <- grouped_tables(frames, family_name(family), by)
  coded <- Map(function(frame, whole) {
    lapply(whole$members, function(rows) {
      own <- droplevels(frame[rows, , drop = FALSE], except = attr(terms, "curve"))
      own <- structure(own, na.action = NULL)
      coded_covariates(own, whole$r$curve_name, names(whole$r$absorbed))
    })
  }, frames, tables)
  frame <- frames[[1]]
  parts <- coded[[1]]
  whole <- tables[[1]]
  whole$r$extras <- extra_calls(call, data, environment(terms))
  options <- fit_options(whole$r$axis, ...)
  comparison <- call_python("comparison",
    rows = lapply(tables, `[[`, "python"), options = options,
    covariates = lapply(coded, function(own) unname(lapply(own, `[[`, "python")))
  )
  comparison$imputations <- frames[-1]
  table <- as_table(comparison$table, whole$r$axis)
  fitted <- table[[1]][!nzchar(table$note)]
  table[[1]] <- frame[["(by)"]][vapply(whole$members, `[`, 1L, 1)]
  fits <- Map(function(part, fit, rows) {
    new_regression(fit, replace(whole$r, names(part$r), part$r), rows)
  }, parts[fitted], comparison$fits, whole$members[fitted])
  comparison[c("table", "fits", "terms", "nobs", "model", "options", "call", "format")] <- list(
    table, fits, whole$r$terms, sum(vapply(fits, nobs, 1L)), frame, options, call, saved_format
  )
  if (is.list(comparison$test)) comparison$test <- as_table(comparison$test)
  comparison$panels <- as_panels(comparison$panels, whole$r$axis)
  structure(comparison, class = c("curve_comparison", "phreg_fit"))
}

# regression_data() for all groups at once, with the rows of each group; for each model frame.
grouped_tables <- function(frames, family, by) {
  labels <- levels(as_factor(frames[[1]][["(by)"]]))
  call_python("check_sizes", n_rows = nrow(frames[[1]]), n_groups = length(labels))
  Map(function(frame, number) {
    whole <- regression_data(frame, family)
    group <- as_factor(frame[["(by)"]])
    if (!identical(levels(group), labels)) unlike(number, "has other groups than the first")
    positions <- c(as.double(group) - 1, rep(NaN, length(whole$r$na.action)))
    whole$python$absorb <- c(list("(by)" = positions), whole$python$absorb)
    whole$python[c("group_labels", "by")] <- list(as.list(labels), by)
    c(whole, list(members = split(seq_len(nrow(frame)), group)))
  }, frames, seq_along(frames))
}

# Asks Python about some groups of a comparison, as they were fitted.
ask_groups <- function(comparison, question, groups, ...) {
  frames <- c(list(comparison$model), comparison$imputations)
  family <- sub("cox", "gaussian", comparison$fits[[1]]$family) # Surv() is given with no family
  tables <- grouped_tables(frames, family, names(comparison$table)[1])
  rows <- lapply(tables, `[[`, "python")
  records <- lapply(comparison$fits[groups], `[[`, "record")
  call_python(question, rows = rows, options = comparison$options, records = records, ...)
}

comparison_test <- function(comparison) {
  if (!is.null(comparison[["test"]])) {
    return(comparison[["test"]])
  }
  test <- ask_groups(comparison, "comparison_test", names(comparison$fits))
  if (is.list(test)) as_table(test) else test
}

#' @export
coef.curve_comparison <- function(object, ...) lapply(current(object)$fits, stats::coef, ...)

#' @export
fitted.curve_comparison <- function(object, ...) of_all_rows(object, stats::fitted, ...)

#' @export
residuals.curve_comparison <- function(object, ...) of_all_rows(object, stats::residuals, ...)

# What each group's own fit gives its rows, in the order of the data.
of_all_rows <- function(comparison, method, ...) {
  comparison <- current(comparison)
  rows <- rownames(comparison$model)
  values <- unlist(unname(lapply(comparison$fits, method, ...)))[rows]
  stats::naresid(stats::na.action(comparison$model), stats::setNames(values, rows))
}

#' @export
`$.curve_comparison` <- function(x, name) x[[name, exact = FALSE]]

#' @export
`[[.curve_comparison` <- function(x, i, ...) {
  x <- unclass(x)
  if (!identical(i, "distances") || !is.null(x$distances)) {
    return(x[[i, ...]])
  }
  bars <- lapply(unname(x$fits), function(fit) as.matrix(fit$barcode[c("birth", "death")]))
  distances <- call_python("distances", barcodes = bars, n_jobs = x$options$n_jobs)
  stats::as.dist(matrix(distances, length(bars), dimnames = list(names(x$fits), names(x$fits))))
}

#' The difference between two groups' curves
#'
#' `difference()` estimates the curve of `first` less that of `second`, where both have data and
#' with the covariates' effects shared; under a link, their ratio. With more than two groups its
#' error rate holds over all pairs. `peak_shift()` says how far apart their highest peaks are.
#'
#' @param comparison A result of [compare_curves()].
#' @param first,second Two fitted groups.
#' @param x A result of `difference()`.
#' @param kind `"peak"` or `"valley"`; by default peaks if both groups show one.
#' @return A plain list of class `curve_difference`. `tidy()` gives the stretches where `first` lies
#'   above (`sign` 1) or below; [curve_band()], [monotonicity()], `summary()` and `plot()` work too.
#'   `peak_shift()` gives a list with `estimate`, `lower`, `upper` and `p.value`.
#' @examples
#' chicks <- compare_curves(weight ~ Time, ChickWeight, by = Diet, groups = Chick)
#' gap <- difference(chicks, 3, 1)
#' summary(gap)
#' curve_band(gap, at = c(10, 20))
#' @export
difference <- function(comparison, first, second) {
  if (!inherits(comparison, "curve_comparison")) fail("comparison must come from compare_curves().")
  comparison <- current(comparison)
  groups <- c(as.character(first), as.character(second))
  if (length(groups) != 2 || !all(groups %in% names(comparison$fits))) {
    fail("first and second must each be a fitted group: ", toString(names(comparison$fits)), ".")
  }
  axis <- comparison$fits[[1]]$axis
  if (groups[1] == groups[2]) fail("Both groups are '", groups[1], "'. Name two different ones.")
  pairs <- Filter(function(pair) setequal(c(pair$first, pair$second), groups), comparison$pairs)
  gap <- ask_groups(comparison, "difference", groups,
    pairs = pairs, n_groups = length(comparison$fits)
  )
  gap[c("evidence", "band")] <- lapply(gap[c("evidence", "band")], as_table, axis)
  gap$monotonicity$table <- as_table(gap$monotonicity$table, axis)
  gap$panels <- as_panels(gap$panels, axis)
  gap[c("format", "axis", "terms")] <- list(saved_format, axis, comparison$terms)
  structure(gap, class = c("curve_difference", "phreg_fit"))
}

#' @rdname difference
#' @export
peak_shift <- function(x, kind = c("either", "peak", "valley")) {
  if (!inherits(x, "curve_difference")) fail("x must come from difference().")
  shift <- current(x)$shifts[[match.arg(kind)]]
  if (is.character(shift)) fail(shift)
  shift$table <- as_table(shift$table, x$axis)
  new_answer(c(as.list(shift$table), shift[c("statement", "table")]), "table")
}
