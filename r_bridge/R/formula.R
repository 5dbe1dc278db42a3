# R evaluates formulas itself, so they mean what they mean in lm().

# Terms with s() removed, in the order written, and the position of the curve's variable.
curve_terms <- function(formula, data) {
  marked <- list()
  unmark <- function(part) {
    if (!is.call(part)) {
      return(part)
    }
    if (identical(part[[1]], quote(s))) {
      if (length(part) != 2) fail("s() only marks the curve's variable, and takes no options.")
      marked[[length(marked) + 1]] <<- part[[2]]
      return(part[[2]])
    }
    if (identical(part[[1]], quote(`|`))) fail("Random effects are not used. Pass groups instead.")
    if (identical(part[[1]], quote(`^`)) && !identical(as.list(part[[2]])[[1]], quote(`(`))) {
      fail("A bare power is ambiguous in a formula. Write I(", deparse1(part), ").")
    }
    if (deparse1(part[[1]]) %in% c("+", "-", "*", ":", "(")) part[-1] <- lapply(part[-1], unmark)
    part
  }
  if (!inherits(formula, "formula")) fail("formula must be a formula, such as y ~ x.")
  formula[[length(formula)]] <- unmark(formula[[length(formula)]])
  if (length(marked) > 1) fail("Only one term can be the curve. Keep one s().")
  terms <- stats::terms(formula, data = data, keep.order = TRUE)
  if (!length(attr(terms, "term.labels"))) fail("The formula needs a variable, as in y ~ x.")
  if (!is.null(attr(terms, "offset"))) fail("Offsets are not used. Fit the rate with weights.")
  attr(terms, "intercept") <- 1L
  factors <- attr(terms, "factors")
  variables <- as.list(attr(terms, "variables"))[-1]
  curve <- which(factors[, 1] > 0)[[1]]
  if (length(marked)) curve <- Position(function(v) identical(v, marked[[1]]), variables)
  attr(terms, "curve") <- curve
  terms
}

# Evaluates the terms with the caller's subset, weights, groups, time, by and na.action.
model_frame <- function(call, terms, data, env) {
  per_row <- c("weights", "groups", "time", "by")
  call <- call[c(1, match(c("subset", per_row, "na.action"), names(call), 0))]
  for (name in intersect(names(call), per_row)) {
    value <- eval(call[[name]], data, env)
    if (is.character(value) && length(value) == 1) value <- eval(as.name(value), data, env)
    if (inherits(value, "formula")) value <- eval(value[[length(value)]], data, env)
    call[[name]] <- if (name == "time") time_order(value) else value
  }
  if (!is.null(call$subset)) call$subset <- eval(call$subset, data, env)
  call[[1]] <- quote(stats::model.frame)
  call$formula <- terms
  call$data <- data
  call$drop.unused.levels <- TRUE
  frame <- tryCatch(eval(call, env), error = function(error) fail(conditionMessage(error)))
  if (!nrow(frame)) {
    call$na.action <- stats::na.pass
    empty <- names(Filter(function(column) length(column) && all(is.na(column)), eval(call, env)))
    if (length(empty)) fail("'", empty[1], "' is missing in every row. Leave that column out.")
    fail("No row is complete and in the subset. A fit needs at least 8.")
  }
  frame
}

time_order <- function(time) {
  if (is.function(time)) fail("The data have no column for time. Pass one that orders the rows.")
  if (is.null(time)) {
    return(NULL)
  }
  if (is.ordered(time)) as.double(time) else to_seconds(time, axis_of(time), "time")
}

# The covariates' columns; a factor with one level in this frame has none.
covariate_matrix <- function(terms, frame, curve_name, contrasts = NULL) {
  labels <- attr(terms, "term.labels")
  factors <- attr(terms, "factors")
  in_frame <- seq_len(nrow(factors))
  with_curve <- factors[match(curve_name, names(frame)), ] > 0
  if (any(crossed <- with_curve & attr(terms, "order") > 1)) {
    fail(
      "'", labels[crossed][1], "' is an interaction with the curve's variable. ",
      "For one curve per group, use compare_curves(formula, data, by)."
    )
  }
  frame[in_frame] <- lapply(frame[in_frame], function(column) {
    if (is.character(column)) column <- factor(column)
    if (is.factor(column) && nlevels(column) < 2) rep(NA_real_, length(column)) else column
  })
  attr(frame, "terms") <- terms
  design <- stats::model.matrix(terms, frame, contrasts.arg = contrasts)
  keep <- attr(design, "assign") %in% which(!with_curve) & colSums(!is.na(design)) > 0
  structure(design[, keep, drop = FALSE], contrasts = attr(design, "contrasts"))
}

refuse_numbers_as_text <- function(frame) {
  for (name in names(Filter(is.character, frame))) {
    values <- unique(stats::na.omit(frame[[name]]))
    if (mean(!is.na(suppressWarnings(as.numeric(gsub(",", "", values))))) > 0.5) {
      fail(
        "'", name, "' holds numbers as text, such as '", values[1], "'. ",
        "Convert it with as.numeric(), or write factor(", name, ") if they are labels."
      )
    }
  }
}

columns_of <- function(matrix) lapply(seq_len(ncol(matrix)), function(k) as.double(matrix[, k]))

# What Python needs of a model frame, with what predict() needs to read new rows the same way.
regression_data <- function(frame) {
  terms <- attr(frame, "terms")
  if (!attr(terms, "response")) fail("The formula needs a response, as in y ~ x.")
  curve_name <- names(frame)[attr(terms, "curve")]
  axis <- axis_of(frame[[curve_name]])
  x <- to_seconds(frame[[curve_name]], axis, curve_name)
  y <- as_numbers(frame[[1]], names(frame)[1])
  refuse_numbers_as_text(frame[seq_len(nrow(attr(terms, "factors")))])
  covariates <- covariate_matrix(terms, frame, curve_name)
  # Python counts the rows that R dropped if it is sent them as missing.
  pad <- function(values) if (!is.null(values)) c(values, rep(NaN, length(stats::na.action(frame))))
  groups <- frame[["(groups)"]]
  weights <- frame[["(weights)"]]
  list(
    python = list(
      y = pad(y),
      response = names(frame)[1],
      names = c(curve_name, colnames(covariates)),
      columns = lapply(c(list(x), columns_of(covariates)), pad),
      kind = axis$kind,
      zone = axis$zone,
      weights = if (!is.null(weights)) pad(as_numbers(weights, "weights")),
      groups = if (!is.null(groups)) pad(as.double(factor(groups))),
      time = pad(frame[["(time)"]])
    ),
    r = list(
      axis = axis,
      curve_name = curve_name,
      terms = terms,
      model = frame,
      xlevels = stats::.getXlevels(terms, frame),
      contrasts = attr(covariates, "contrasts"),
      na.action = stats::na.action(frame)
    )
  )
}

new_frame <- function(fit, newdata) {
  terms <- stats::delete.response(fit$terms)
  stats::model.frame(terms, newdata, na.action = stats::na.pass, xlev = fit$xlevels)
}

# The data with columns added, padded with NA for the rows that the fit left out.
augmented <- function(fit, data, columns) {
  if (is.null(data)) {
    data <- fit$model
    attr(data, "terms") <- attr(data, "na.action") <- NULL # nolint: object_name_linter.
  }
  rows <- match(rownames(data), rownames(fit$model))
  if (sum(!is.na(rows)) != nrow(fit$model)) fail("data must be the data that was fitted.")
  data[names(columns)] <- lapply(columns, function(column) unname(column)[rows])
  data
}
