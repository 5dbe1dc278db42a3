#' The modes of a density, and a bandwidth chosen by topology
#'
#' `density_modes()` counts and locates the modes, and labels each row with its mode; the chance
#' of too many is at most `alpha`. `topological_kde()` chooses a Gaussian kernel's bandwidth matrix.
#'
#' @param x A one-sided formula such as `~ a + log(b)`, or a vector, matrix or data frame. Either
#'   way, 1 to 4 numeric columns.
#' @param data A data frame, if `x` is a formula.
#' @param subset,na.action As in [lm()].
#' @param ... Options of the fit. `method = "paper"` follows the published procedure.
#'   * `density_modes()`: `alpha`; for the paper's method `delta`, `bins` and `thickening`.
#'   * `topological_kde()`, for the paper's method: `count_weight`, `persistence_weight`,
#'     `homology`, `grid_size`, `steps`, `learning_rate`, `tol` and `progress`.
#' @return A plain list, which works whole after [saveRDS()]. Both hold `n_modes`. The first also
#'   holds `labels`; the second `bandwidth`, `bandwidth_matrix` and `loss`.
#' @examples
#' tidy(density_modes(~ eruptions + waiting, faithful))
#' kde <- topological_kde(~eruptions, faithful)
#' predict(kde, data.frame(eruptions = 2:4))
#' compare_bandwidths(kde)
#' @export
density_modes <- function(x, data = NULL, subset, na.action, ...) { # nolint: object_name_linter.
  fit <- fit_density("density_modes", x, data, match.call(), parent.frame(), named_options(...))
  fit$labels <- as.integer(fit$labels) + 1L
  fit
}

#' @rdname density_modes
#' @export
topological_kde <- function(x, data = NULL, subset, na.action, ...) { # nolint: object_name_linter.
  fit <- fit_density("topological_kde", x, data, match.call(), parent.frame(), named_options(...))
  names <- names(fit$model)
  fit$loss <- as_table(fit$loss)
  fit$bandwidth_matrix <- matrix(fit$bandwidth_matrix, length(names), dimnames = list(names, names))
  fit$bandwidth <- sqrt(diag(fit$bandwidth_matrix))
  fit
}

#' @rdname density_modes
#' @param fit A fit from `topological_kde()`, to table beside the classical selectors.
#' @export
compare_bandwidths <- function(fit) {
  if (!inherits(fit, "topological_kde")) fail("fit must come from topological_kde().")
  ask(current(fit), "compare")$table
}

fit_density <- function(model, x, data, call, env, options) {
  if (!inherits(x, "formula")) {
    data <- as_columns(x)
    x <- stats::as.formula("~.", env)
  }
  if (length(x) != 2) fail("A density has no response. Write ~ a + b.")
  terms <- curve_terms(x, data)
  if (any(attr(terms, "order") > 1)) fail("Join the columns of a density by +, as in ~ a + b.")
  terms <- curve_terms(stats::reformulate(attr(terms, "term.labels"), env = environment(x)), data)
  frame <- model_frame(call, terms, data)
  dropped <- rep(NaN, length(stats::na.action(frame)))
  columns <- lapply(numeric_columns(frame), c, dropped)
  fit <- call_python(
    "density",
    model = model, columns = columns, names = names(frame), options = options
  )
  fit$labels <- fit$labels[seq_len(nrow(frame))]
  fit$modes <- as_table(fit$modes)
  fit$barcode <- as_table(fit$barcode)
  fit$n_modes <- nrow(fit$modes)
  fit$panels <- as_panels(fit$panels)
  fit[c("format", "terms", "model")] <- list(saved_format, attr(frame, "terms"), frame)
  structure(fit, class = c(model, "phreg_density", "phreg_fit"))
}

as_columns <- function(x) {
  if (is.atomic(x) && is.null(dim(x))) data.frame(x = x) else as.data.frame(x)
}

numeric_columns <- function(frame) unname(Map(as_numbers, frame, names(frame)))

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
  }
  density <- call_python("predict", record = object$record, columns = numeric_columns(frame))
  replace(as.double(density), is.nan(density), NA)
}
