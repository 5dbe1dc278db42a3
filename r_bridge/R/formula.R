# R evaluates formulas itself, so they mean what they mean in lm().

# Terms with s() removed, in the order written, and the positions of the curve and the smooths.
curve_terms <- function(formula, data) {
  marked <- list()
  unmark <- function(part) {
    if (!is.call(part)) {
      return(part)
    }
    if (identical(part[[1]], quote(s))) {
      if (length(part) != 2) fail("s() marks the curve or a smooth covariate, with no options.")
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
  terms <- stats::terms(formula, data = data, keep.order = TRUE)
  if (!length(attr(terms, "term.labels"))) fail("The formula needs a variable, as in y ~ x.")
  attr(terms, "intercept") <- 1L
  factors <- attr(terms, "factors")
  variables <- as.list(attr(terms, "variables"))[-1]
  marks <- vapply(marked, function(mark) Position(function(v) identical(v, mark), variables), 1L)
  attr(terms, "curve") <- c(marks, which(factors[, 1] > 0))[[1]]
  attr(terms, "smooth") <- marks[-1]
  terms
}

# Evaluates the terms with subset, na.action and the options that have a value a row. As in lm(),
# those are looked up in the data, and then where the formula was written.
model_frame <- function(call, terms, data) {
  per_row <- c("weights", "groups", "time", "by", "exposure", "offset", "counts")
  env <- environment(terms)
  absorbed <- column_calls(call$absorb, data, env)
  call <- call[c(1, match(c("subset", per_row, "na.action"), names(call), 0))]
  for (name in intersect(names(call), per_row)) {
    columns <- lapply(column_calls(call[[name]], data, env), eval, data, env)
    call[[name]] <- option_column(name, columns)
  }
  for (name in names(absorbed)) call[[paste0("absorb:", name)]] <- eval(absorbed[[name]], data, env)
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

# Several columns of labels stand for their combinations.
option_column <- function(name, columns) {
  if (length(columns) > 1) {
    if (!name %in% c("groups", "by")) fail(name, " takes one column. Write ~ I(a + b) for a sum.")
    return(interaction(columns, sep = ", ", lex.order = TRUE, drop = TRUE))
  }
  column <- if (length(columns)) columns[[1]]
  if (name == "time") time_order(column) else column
}

# The expressions that an option names: a column, bare or quoted, several quoted, or ~ a + b.
column_calls <- function(option, data, env) {
  value <- tryCatch(eval(option, data, env), error = function(error) fail(conditionMessage(error)))
  quoted <- is.character(value) && all(value %in% names(data)) && !anyDuplicated(value)
  calls <- if (inherits(value, "formula")) {
    lapply(attr(stats::terms(value), "term.labels"), function(label) {
      term <- str2lang(label)
      crossed <- is.call(term) && identical(term[[1]], quote(`:`))
      if (crossed) as.call(c(quote(interaction), lapply(all.vars(term), as.name))) else term
    })
  } else if (quoted || (is.character(value) && length(value) == 1)) {
    lapply(value, as.name)
  } else if (!is.null(value)) {
    list(option)
  }
  stats::setNames(as.list(calls), vapply(calls, function(own) substr(deparse1(own), 1, 60), ""))
}

time_order <- function(time) {
  if (is.function(time)) fail("The data have no column for time. Pass one that orders the rows.")
  if (is.null(time)) {
    return(NULL)
  }
  if (is.ordered(time)) as.double(time) else to_seconds(time, axis_of(time), "time")
}

# The covariates' columns; an absorbed factor, or one with one level in this frame, has none.
covariate_matrix <- function(terms, frame, curve_name, absorbed, contrasts = NULL) {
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
  frame[intersect(absorbed, names(frame))] <- NA_real_
  frame[in_frame] <- lapply(frame[in_frame], function(column) {
    if (is.character(column)) column <- factor(column)
    if (is.factor(column) && nlevels(column) < 2) rep(NA_real_, length(column)) else column
  })
  attr(frame, "terms") <- terms
  design <- stats::model.matrix(terms, frame, contrasts.arg = contrasts)
  keep <- attr(design, "assign") %in% which(!with_curve) & colSums(!is.na(design)) > 0
  structure(
    design[, keep, drop = FALSE],
    contrasts = attr(design, "contrasts"), owners = attr(design, "assign")[keep]
  )
}

# For each column: 0 if it is a product or the user has shaped its variable, 2 in s(), else 1.
bending_of <- function(terms, owners) {
  single <- attr(terms, "order")[owners] == 1
  variables <- vapply(attr(terms, "term.labels")[owners], function(label) {
    toString(all.vars(str2lang(label)))
  }, "")
  shaped <- variables %in% variables[single][duplicated(variables[single])]
  smooth <- colSums(attr(terms, "factors")[attr(terms, "smooth"), owners, drop = FALSE]) > 0
  as.double((single & !shaped) * (1 + smooth))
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
regression_data <- function(frame, family) {
  terms <- attr(frame, "terms")
  if (!attr(terms, "response")) fail("The formula needs a response, as in y ~ x.")
  curve_name <- names(frame)[attr(terms, "curve")]
  axis <- axis_of(frame[[curve_name]])
  x <- to_seconds(frame[[curve_name]], axis, curve_name)
  outcome <- outcome_of(frame, family)
  refuse_numbers_as_text(frame[seq_len(nrow(attr(terms, "factors")))])
  absorbed <- absorbed_labels(frame)
  covariates <- covariate_matrix(terms, frame, curve_name, names(absorbed))
  # Python counts the rows that R dropped if it is sent them as missing.
  pad <- function(values) if (!is.null(values)) c(values, rep(NaN, length(stats::na.action(frame))))
  groups <- frame[["(groups)"]]
  list(
    python = c(lapply(outcome, pad), list(
      family = family,
      absorb = lapply(absorbed, function(labels) pad(as.double(factor(labels)))),
      bending = as.list(bending_of(terms, attr(covariates, "owners"))),
      response = names(frame)[1],
      names = c(curve_name, colnames(covariates)),
      columns = lapply(c(list(x), columns_of(covariates)), pad),
      kind = axis$kind,
      zone = axis$zone,
      groups = if (!is.null(groups)) pad(as.double(factor(groups))),
      time = pad(frame[["(time)"]])
    )),
    r = list(
      y = outcome$y,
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

# The options that predict() reads again in new rows, by their column in a model frame.
extra_calls <- function(call, data, env) {
  absorbed <- column_calls(call$absorb, data, env)
  calls <- lapply(as.list(call)[intersect(names(call), c("exposure", "offset"))], function(given) {
    column_calls(given, data, env)[[1]]
  })
  stats::setNames(
    c(calls, absorbed), c(sprintf("(%s)", names(calls)), sprintf("(absorb:%s)", names(absorbed)))
  )
}

new_frame <- function(fit, newdata) {
  terms <- stats::delete.response(fit$terms)
  frame <- stats::model.frame(terms, newdata, na.action = stats::na.pass, xlev = fit$xlevels)
  for (name in names(fit$extras)) {
    if (length(needed <- all.vars(fit$extras[[name]])) && all(needed %in% names(newdata))) {
      frame[[name]] <- eval(fit$extras[[name]], newdata, environment(terms))
    }
  }
  frame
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
