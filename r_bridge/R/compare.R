#' One curve for each group
#'
#' Fits each group as [ph_regression()] does, with the error rate held over all groups together.
#'
#' @inheritParams ph_regression
#' @param by The column that defines the groups, bare or quoted. Use [interaction()] for several.
#' @param ... Options of [ph_regression()], and `n_jobs` and `progress`.
#' @return A plain list of class `curve_comparison`. `$fits` holds the fit of each group, and
#'   `$distances` the bottleneck distances between their barcodes, ready for [hclust()]. A group
#'   too small to fit has a note in `tidy()`.
#' @examples
#' comparison <- compare_curves(weight ~ Time, ChickWeight, by = Diet, groups = Chick)
#' tidy(comparison)
#' hclust(comparison$distances)
#' @export
compare_curves <- function(formula, data, by, subset, weights,
                           na.action, ..., # nolint: object_name_linter.
                           family = "gaussian", groups, time, absorb, exposure, offset) {
  if (missing(by)) fail("by must name the column that defines the groups.")
  call <- match.call()
  frame <- model_frame(call, curve_terms(formula, data), data, parent.frame())
  family <- family_name(family)
  extras <- extra_calls(call, data, parent.frame())
  whole <- regression_data(frame, family)
  parts <- lapply(split(seq_len(nrow(frame)), frame[["(by)"]], drop = TRUE), function(rows) {
    own <- frame[rows, , drop = FALSE]
    own[] <- lapply(own, function(column) if (is.factor(column)) droplevels(column) else column)
    part <- regression_data(structure(own, na.action = NULL), family)
    part$r$extras <- extras
    part
  })
  by_value <- eval(call$by, data, parent.frame())
  by_name <- if (is.character(by_value) && length(by_value) == 1) by_value else deparse1(call$by)
  comparison <- call_python(
    "comparison",
    whole = c(whole$python, n_dropped = length(whole$r$na.action)),
    groups = unname(lapply(parts, `[[`, "python")),
    labels = names(parts),
    by = by_name,
    options = fit_options(whole$r$axis, ...)
  )
  table <- as_table(comparison$table, whole$r$axis)
  fitted <- table[[1]][!nzchar(table$note)]
  fits <- Map(function(part, fit) new_regression(fit, part$r), parts[fitted], comparison$fits)
  distances <- matrix(comparison$distances, length(fitted), dimnames = list(fitted, fitted))
  comparison[c("table", "fits", "distances", "terms", "nobs")] <- list(
    table, fits, stats::as.dist(distances), whole$r$terms, sum(vapply(fits, nobs, 1L))
  )
  comparison$panels <- as_panels(comparison$panels, whole$r$axis)
  comparison$format <- saved_format
  structure(comparison, class = c("curve_comparison", "phreg_fit"))
}
