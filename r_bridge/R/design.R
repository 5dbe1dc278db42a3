# From a model frame to the numbers that Python fits or predicts from.

# The covariates' columns; an absorbed factor, or one with one level in this frame, has none.
covariate_matrix <- function(terms, frame, curve_name, absorbed, contrasts = NULL) {
  factors <- attr(terms, "factors")
  in_frame <- seq_len(nrow(factors))
  with_curve <- factors[match(curve_name, names(frame)), ] > 0
  frame[intersect(c(absorbed, strata_of(terms), curve_name), names(frame))] <- NA_real_
  frame[in_frame] <- lapply(frame[in_frame], function(column) {
    if (is.character(column)) column <- factor(column)
    if (is.factor(column) && nlevels(column) < 2) rep(NA_real_, length(column)) else column
  })
  widths <- vapply(frame[in_frame], function(own) max(nlevels(own) - 1, NCOL(own)), 1)
  n_columns <- sum(apply(widths^(factors > 0), 2, prod)[!with_curve])
  call_python("check_sizes", n_rows = nrow(frame), n_columns = n_columns)
  attr(frame, "terms") <- terms
  design <- stats::model.matrix(terms, frame, contrasts.arg = contrasts)
  rownames(design) <- NULL
  keep <- attr(design, "assign") %in% which(!with_curve) & colSums(!is.na(design)) > 0
  structure(
    design[, keep, drop = FALSE],
    contrasts = attr(design, "contrasts"), owners = attr(design, "assign")[keep]
  )
}

check_labels <- function(column, name, may_be_numbers = TRUE) {
  if (is.character(column) || is.factor(column)) {
    call_python(
      "check_labels",
      name = name, levels = as.list(enc2utf8(as.character(unique(column[!is.na(column)])))),
      may_be_numbers = may_be_numbers || is.factor(column)
    )
  }
}

# factor() would turn every row's number into text.
as_factor <- function(labels) {
  distinct <- unique(labels)
  factor(distinct)[match(labels, distinct)]
}

columns_of <- function(matrix) lapply(seq_len(ncol(matrix)), function(k) as.double(matrix[, k]))

# What Python needs of a model frame, with what predict() needs to read new rows the same way.
regression_data <- function(frame, family) {
  terms <- attr(frame, "terms")
  curve_name <- names(frame)[attr(terms, "curve")]
  axis <- curve_axis(frame[[curve_name]])
  x <- to_seconds(frame[[curve_name]], axis, curve_name, "curve")
  outcome <- outcome_of(frame, family)
  absorbed <- absorbed_labels(frame, many_levels(frame))
  variables <- frame[seq_len(nrow(attr(terms, "factors")))][-1]
  Map(check_labels, variables, names(variables), FALSE)
  Map(check_labels, absorbed, names(absorbed))
  absorbed <- lapply(absorbed, as_factor)
  coded <- coded_covariates(frame, curve_name, names(absorbed))
  # Python counts the rows that R dropped if it is sent them as missing.
  dropped <- rep(NaN, length(stats::na.action(frame)))
  pad <- function(values) if (!is.null(values)) c(values, dropped, use.names = FALSE)
  coded$python$columns <- lapply(coded$python$columns, pad)
  groups <- frame[["(groups)"]]
  if (!is.null(frame[["(stratum)"]])) outcome$about$weighting <- "relative"
  list(
    python = c(lapply(outcome$rows, pad), outcome$about, list(
      family = family,
      absorb = lapply(absorbed, function(labels) pad(as.double(labels))),
      strata = names(crossed_strata(frame)),
      variable = curve_name,
      x = pad(x),
      covariates = coded$python,
      kind = axis$kind,
      zone = axis$zone,
      levels = as.list(axis$levels),
      groups = if (!is.null(groups)) pad(as.double(as_factor(groups))),
      time = pad(time_order(frame[["(time)"]])),
      stratum = pad(frame[["(stratum)"]]),
      n_psu = pad(frame[["(n_psu)"]])
    )),
    r = c(coded$r, list(
      absorbed = lapply(absorbed, levels), axis = axis, curve_name = curve_name, terms = terms
    ))
  )
}

# The part of that in which the groups of a comparison differ, as they may lack some levels.
coded_covariates <- function(frame, curve_name, absorbed) {
  terms <- attr(frame, "terms")
  covariates <- covariate_matrix(terms, frame, curve_name, absorbed)
  list(
    python = list(
      names = as.list(colnames(covariates)),
      columns = columns_of(covariates),
      owners = pieces_of(terms)[attr(covariates, "owners")]
    ),
    r = list(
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
    c(column_calls(given, data, env, FALSE), list(NULL))[[1]]
  })
  stats::setNames(
    c(calls, absorbed), c(sprintf("(%s)", names(calls)), sprintf("(absorb:%s)", names(absorbed)))
  )
}

new_frame <- function(fit, newdata) {
  terms <- stats::delete.response(fit$terms)
  # Strata have no effects to predict with.
  for (k in match(strata_of(terms), rownames(attr(terms, "factors")))) {
    attr(terms, "predvars")[[k + 1]] <- rep(NA, NROW(as.data.frame(newdata)))
  }
  frame <- naming_columns(
    stats::model.frame(terms, newdata, na.action = stats::na.pass),
    terms, newdata, environment(terms)
  )
  frame[] <- Map(plain_column, frame, names(frame))
  for (name in setdiff(names(frame), c(strata_of(terms), names(fit$absorbed)))) {
    frame[[name]] <- like_fitted(frame[[name]], fit$model[[name]], fit$xlevels[[name]], name)
  }
  is_constant <- function(name) {
    value <- get0(name, environment(terms))
    !is.function(value) && length(value) == 1
  }
  for (name in names(fit$extras)) {
    needed <- all.vars(fit$extras[[name]])
    is_given <- needed %in% names(newdata)
    if (any(is_given) && all(vapply(needed[!is_given], is_constant, NA))) {
      frame[[name]] <- plain_column(eval(fit$extras[[name]], newdata, environment(terms)), name)
    }
  }
  frame
}

# New values of a variable, as the kind of column that was fitted.
like_fitted <- function(values, fitted, levels, name) {
  axis <- axis_of(fitted)
  if (!is.null(levels)) {
    codes <- as.integer(level_positions(values, levels, name))
    structure(codes, levels = levels, class = c(if (is.ordered(fitted)) "ordered", "factor"))
  } else if (axis$kind != "double") {
    from_seconds(to_seconds(values, axis, name), axis$kind, axis)
  } else if (is.logical(fitted)) {
    level_positions(values, c("FALSE", "TRUE", "0", "1"), name) %% 2 == 0
  } else if (NCOL(values) == 1) {
    as_numbers(values, name)
  } else {
    values
  }
}

# The data with columns added, padded with NA for the rows that the fit left out.
augmented <- function(fit, data, columns) {
  if (is.null(data)) {
    data <- fit$model
    attr(data, "terms") <- attr(data, "na.action") <- NULL # nolint: object_name_linter.
  } else if (!was_fitted(fit, data)) {
    fail(
      "data must be the data that was fitted; of imputed tables, the first. ",
      "Pass other rows as newdata."
    )
  }
  rows <- match(rownames(data), rownames(fit$model))
  data[names(columns)] <- lapply(columns, function(column) unname(column)[rows])
  data
}

was_fitted <- function(fit, data) {
  rows <- match(rownames(fit$model), rownames(data))
  names <- names(fit$model)[seq_len(nrow(attr(fit$terms, "factors")))]
  terms <- with_strata(fit$terms)
  if (attr(terms, "response") && !any(all.vars(terms[[2]]) %in% names(data))) { # as in a screen
    terms <- stats::delete.response(terms)
    names <- names[-1]
  }
  frame <- if (all(names %in% names(data))) {
    data
  } else {
    try(stats::model.frame(terms, data, na.action = stats::na.pass), silent = TRUE)
  }
  values <- function(column) if (is.factor(column)) as.character(column) else c(unclass(column))
  is.data.frame(frame) && !anyNA(rows) && isTRUE(all.equal(
    lapply(frame[rows, names, drop = FALSE], values), lapply(fit$model[names], values),
    check.attributes = FALSE
  ))
}
