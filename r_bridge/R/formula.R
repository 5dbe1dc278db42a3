# R evaluates formulas itself, so they mean what they mean in lm(). Python holds the rules on terms.

# Terms with s() removed, the positions of the variables that had it, and any df that it stated.
plain_terms <- function(formula, data, keep_order = TRUE) {
  marked <- list()
  unmark <- function(part) {
    if (!is.call(part)) {
      return(part)
    }
    if (!is.null(mark <- smooth_mark(part, environment(formula)))) {
      # To coxph(), pspline(z) is an adjustment, so it must not make z the curve.
      if (identical(part[[1]], quote(s)) || !is.na(mark$df)) marked[[length(marked) + 1]] <<- mark
      return(mark$variable)
    }
    if (identical(part[[1]], quote(`^`)) && !identical(as.list(part[[2]])[[1]], quote(`(`))) {
      fail("A bare power is ambiguous in a formula. Write I(", deparse1(part), ").")
    }
    operators <- c("+", "-", "*", ":", "/", "^", "(")
    if (deparse1(part[[1]]) %in% operators) part[-1] <- lapply(part[-1], unmark)
    part
  }
  formula[[length(formula)]] <- unmark(formula[[length(formula)]])
  terms <- stats::terms(formula, data = data, keep.order = keep_order)
  if (!length(attr(terms, "term.labels"))) fail("The formula needs a variable, as in y ~ x.")
  attr(terms, "intercept") <- 1L
  variables <- as.list(attr(terms, "variables"))[-1]
  position <- function(mark) Position(function(v) identical(v, mark$variable), variables)
  structure(terms, smooth = vapply(marked, position, 1L), df = vapply(marked, `[[`, 1, "df"))
}

# The variable and df of s(z), s(z, df = 4), mgcv's s(z, k = 5) or survival's pspline(z).
smooth_mark <- function(call, env) {
  option <- c(names(call)[-(1:2)], "")[1]
  is_smooth <- deparse1(call[[1]]) %in% c("s", "pspline", "survival::pspline")
  if (is_smooth && length(call) == 2 + option %in% c("df", "k")) {
    df <- if (length(call) == 3) eval(call[[3]], env) - (option == "k") else NA
    list(variable = call[[2]], df = as.double(df))
  }
}

# The same, with the position of the curve's variable.
curve_terms <- function(formula, data, env) {
  if (is.character(formula) && length(formula) == 1) formula <- stats::as.formula(formula, env)
  if (!inherits(formula, "formula")) fail("formula must be a formula, such as y ~ x.")
  terms <- plain_terms(formula, data)
  if (!attr(terms, "response")) fail("The formula needs a response, as in y ~ x.")
  curve <- call_python("curve_label", terms = pieces_of(terms))
  # model.matrix() codes an interaction rightly only after its margins.
  structure(plain_terms(formula, data, FALSE), curve = match(curve, marked_labels(terms)))
}

marked_labels <- function(terms, marked = attr(terms, "smooth")) {
  labels <- rownames(attr(terms, "factors"))
  df <- as.double(attr(terms, "df"))[match(marked, attr(terms, "smooth"))]
  stated <- ifelse(is.na(df), "", paste(", df =", df))
  replace(labels, marked, paste0("s(", labels[marked], stated, ")"))
}

# Each term as its pieces: a label and the variables that it mentions.
pieces_of <- function(terms) {
  variables <- lapply(as.list(attr(terms, "variables"))[-1], function(own) as.list(all.vars(own)))
  pieces <- unname(Map(list, label = marked_labels(terms), variables = variables))
  factors <- attr(terms, "factors")
  lapply(seq_len(ncol(factors)), function(k) pieces[factors[, k] > 0])
}

row_options <- c("weights", "groups", "time", "by", "exposure", "offset", "counts")

# A function or lapply() may pass on an option that names columns. That is the caller's variable,
# and not one from where the formula was written.
with_passed_names <- function(call, data, env) {
  for (name in intersect(names(call), c(row_options, "absorb"))) {
    mentioned <- all.vars(call[[name]])
    if (!length(mentioned) || any(mentioned %in% names(data))) next
    value <- tryCatch(eval(call[[name]], env), error = function(error) NULL)
    if (inherits(value, "formula") || are_names(value, data)) {
      call[[name]] <- `attributes<-`(value, NULL)
    }
  }
  call
}

are_names <- function(value, data) {
  is.character(value) && all(value %in% names(data)) && !anyDuplicated(value)
}

# Evaluates the terms with subset, na.action and the options that have a value a row. As in lm(),
# those are looked up in the data, and then where the formula was written.
model_frame <- function(call, terms, data, survey = NULL) {
  env <- environment(terms)
  absorbed <- column_calls(call$absorb, data, env)
  options <- extra_calls(call, data, env)
  call <- call[c(1, match(c("subset", row_options, "na.action"), names(call), 0))]
  for (name in intersect(names(call), row_options)) {
    calls <- column_calls(call[[name]], data, env, name %in% c("groups", "by"))
    columns <- lapply(calls, function(own) {
      naming_columns(eval(own, data, env), own, data, env)
    })
    call[[name]] <- option_column(name, columns)
  }
  for (name in names(absorbed)) call[[paste0("absorb:", name)]] <- eval(absorbed[[name]], data, env)
  if (!is.null(call$subset)) call$subset <- eval(call$subset, data, env)
  if (is.function(call$subset) || inherits(call$subset, "family")) {
    fail("subset must choose rows. To give a family, name it: family = binomial.")
  }
  if (length(survey)) {
    call[names(survey)] <- survey
    # The design's own subset() may only have set weights to zero.
    rows <- seq_len(nrow(data))[if (is.null(call$subset)) TRUE else call$subset]
    call$subset <- intersect(rows, which(survey$weights > 0))
  }
  call[[1]] <- quote(stats::model.frame)
  call$formula <- with_strata(terms)
  call$data <- data
  call$drop.unused.levels <- TRUE
  if (is.null(call$na.action)) call$na.action <- usual_na_action
  frame <- naming_columns(eval(call, env), terms, data, env)
  if (!nrow(frame)) {
    call$na.action <- stats::na.pass
    call$subset <- NULL
    empty <- names(Filter(function(column) length(column) && all(is.na(column)), eval(call, env)))
    if (length(empty)) fail("'", empty[1], "' is missing in every row. Leave that column out.")
    fail("No row is complete and in the subset. A fit needs at least 8.")
  }
  check_dropped_text(frame, data)
  frame[] <- Map(plain_column, frame, names(frame))
  environment(attr(frame, "terms")) <- needed_environment(list(terms, options), env, names(data))
  frame
}

# na.omit() would copy a complete frame too.
usual_na_action <- function(frame) {
  if (anyNA(frame, recursive = TRUE)) match.fun(getOption("na.action", "na.fail"))(frame) else frame
}

# So that strata() needs no other package.
with_strata <- function(terms) {
  if (length(strata_of(terms))) {
    own <- list(strata = function(...) interaction(..., drop = TRUE))
    environment(terms) <- list2env(own, parent = environment(terms))
  }
  terms
}

plain_column <- function(column, name) {
  if (inherits(column, "coxph.penalty")) {
    fail("Cannot use '", name, "': penalties are not covered. For a smooth covariate, write s().")
  }
  if (inherits(column, "integer64") && requireNamespace("bit64")) as.double(column) else column
}

# A row of units makes text of a column, and may be dropped for a blank in another.
check_dropped_text <- function(frame, data) {
  text <- intersect(names(Filter(is.character, frame)), names(data))
  for (name in if (!is.null(stats::na.action(frame))) text) {
    cells <- enc2utf8(unique(stats::na.omit(data[[name]])))
    kept <- as.list(cells %in% frame[[name]])
    call_python("check_dropped_text", name = name, values = as.list(cells), kept = kept)
  }
}

# saveRDS() writes all of a function's environment. This holds only what some code mentions.
needed_environment <- function(code, env, columns = NULL, seen = NULL) {
  top <- topenv(env)
  if (identical(env, top)) {
    return(env)
  }
  needed <- new.env(parent = top)
  mentioned <- unlist(lapply(code, function(own) all.names(as.expression(own))))
  for (name in setdiff(mentioned, columns)) {
    value <- get0(name, env)
    if (identical(value, get0(name, top))) next
    if (typeof(value) == "closure" && !name %in% seen) {
      mentions <- c(body(value), as.list(formals(value)))
      environment(value) <- needed_environment(
        list(mentions), environment(value), names(formals(value)), c(seen, name)
      )
    } else if (inherits(value, "formula")) {
      environment(value) <- needed_environment(list(value), environment(value), columns, seen)
    }
    needed[[name]] <- value
  }
  needed
}

# Evaluates code; if that fails for want of a column that `mentions` names, says which was meant.
naming_columns <- function(code, mentions, data, env) {
  tryCatch(code, error = function(error) {
    is_absent <- function(name) is.null(get0(name, env)) || is.function(get0(name, env))
    absent <- Filter(is_absent, setdiff(all.vars(mentions), c(names(data), ".")))
    if (length(absent) && length(names(data)) && !"$" %in% all.names(mentions)) {
      call_python("refuse_column", name = absent[[1]], columns = as.list(names(data)))
    }
    for (name in intersect(all.vars(mentions), names(Filter(is.character, as.list(data))))) {
      check_labels(data[[name]], name, may_be_numbers = FALSE)
    }
    fail(conditionMessage(error))
  })
}

# Several columns of labels stand for their combinations.
option_column <- function(name, columns) {
  if (name %in% c("groups", "by")) Map(check_labels, columns, names(columns))
  if (length(columns) > 1) {
    if (!name %in% c("groups", "by")) fail(name, " takes one column. Write ~ I(a + b) for a sum.")
    return(interaction(columns, sep = ", ", lex.order = TRUE, drop = TRUE))
  }
  column <- if (length(columns)) columns[[1]]
  is_dated <- inherits(column, c("Date", "POSIXct", "difftime")) # kept so, for augment() to show
  if (name == "time" && !is_dated) time_order(column) else column
}

# The expressions that an option names: a column, bare or quoted, several quoted, or ~ a + b.
column_calls <- function(option, data, env, are_labels = TRUE) {
  value <- naming_columns(eval(option, data, env), option, data, env)
  calls <- if (inherits(value, "formula")) {
    right <- value[[length(value)]]
    is_sum <- is.call(right) && identical(right[[1]], quote(`+`))
    if (are_labels) label_calls(value) else if (is_sum) as.list(right)[-1] else list(right)
  } else if (are_names(value, data) || (is.character(value) && length(value) == 1)) {
    lapply(value, as.name)
  } else if (!is.null(value)) {
    list(option)
  }
  stats::setNames(as.list(calls), vapply(calls, function(own) substr(deparse1(own), 1, 60), ""))
}

# The factors that a formula's terms stand for.
label_calls <- function(formula) {
  check <- function(part) {
    operator <- if (is.call(part)) deparse1(part[[1]]) else ""
    if (is.numeric(part) || operator %in% c("-", "^", "|")) {
      fail("Cannot read ", deparse1(formula), " as factors. Put any arithmetic inside I().")
    }
    if (operator %in% c("+", ":", "*", "/", "(")) lapply(part[-1], check)
  }
  check(formula[[length(formula)]])
  terms <- stats::terms(formula)
  variables <- as.list(attr(terms, "variables"))[-1]
  lapply(seq_along(attr(terms, "term.labels")), function(k) {
    own <- variables[attr(terms, "factors")[, k] > 0]
    if (length(own) > 1) as.call(c(quote(interaction), own, drop = TRUE)) else own[[1]]
  })
}

time_order <- function(time) {
  if (is.function(time)) fail("The data have no column for time. Pass one that orders the rows.")
  if (is.null(time)) {
    return(NULL)
  }
  if (is.ordered(time)) as.double(time) else to_seconds(time, axis_of(time), "time")
}
