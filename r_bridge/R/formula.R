# R evaluates formulas itself, so they mean what they mean in lm(). Python holds the rules on terms.

# Terms with s() removed, in the order written, and the positions of the variables that had it.
plain_terms <- function(formula, data) {
  marked <- list()
  unmark <- function(part) {
    if (!is.call(part)) {
      return(part)
    }
    if (identical(part[[1]], quote(s)) && length(part) == 2) {
      marked[[length(marked) + 1]] <<- part[[2]]
      return(part[[2]])
    }
    if (identical(part[[1]], quote(`^`)) && !identical(as.list(part[[2]])[[1]], quote(`(`))) {
      fail("A bare power is ambiguous in a formula. Write I(", deparse1(part), ").")
    }
    operators <- c("+", "-", "*", ":", "/", "^", "(")
    if (deparse1(part[[1]]) %in% operators) part[-1] <- lapply(part[-1], unmark)
    part
  }
  formula[[length(formula)]] <- unmark(formula[[length(formula)]])
  terms <- stats::terms(formula, data = data, keep.order = TRUE)
  if (!length(attr(terms, "term.labels"))) fail("The formula needs a variable, as in y ~ x.")
  attr(terms, "intercept") <- 1L
  variables <- as.list(attr(terms, "variables"))[-1]
  marks <- vapply(marked, function(mark) Position(function(v) identical(v, mark), variables), 1L)
  structure(terms, smooth = marks)
}

# The same, with the position of the curve's variable.
curve_terms <- function(formula, data, env) {
  if (is.character(formula) && length(formula) == 1) formula <- stats::as.formula(formula, env)
  if (!inherits(formula, "formula")) fail("formula must be a formula, such as y ~ x.")
  terms <- plain_terms(formula, data)
  if (!attr(terms, "response")) fail("The formula needs a response, as in y ~ x.")
  curve <- call_python("curve_label", terms = pieces_of(terms))
  structure(terms, curve = match(curve, marked_labels(terms)))
}

marked_labels <- function(terms, marked = attr(terms, "smooth")) {
  labels <- rownames(attr(terms, "factors"))
  replace(labels, marked, paste0("s(", labels[marked], ")"))
}

# Each term as its pieces: a label and the variables that it mentions.
pieces_of <- function(terms) {
  variables <- lapply(as.list(attr(terms, "variables"))[-1], function(own) as.list(all.vars(own)))
  pieces <- unname(Map(list, label = marked_labels(terms), variables = variables))
  factors <- attr(terms, "factors")
  lapply(seq_len(ncol(factors)), function(k) pieces[factors[, k] > 0])
}

# Evaluates the terms with subset, na.action and the options that have a value a row. As in lm(),
# those are looked up in the data, and then where the formula was written.
model_frame <- function(call, terms, data) {
  per_row <- c("weights", "groups", "time", "by", "exposure", "offset", "counts")
  env <- environment(terms)
  absorbed <- column_calls(call$absorb, data, env)
  call <- call[c(1, match(c("subset", per_row, "na.action"), names(call), 0))]
  for (name in intersect(names(call), per_row)) {
    columns <- lapply(column_calls(call[[name]], data, env), function(own) {
      naming_columns(eval(own, data, env), own, data, env)
    })
    call[[name]] <- option_column(name, columns)
  }
  for (name in names(absorbed)) call[[paste0("absorb:", name)]] <- eval(absorbed[[name]], data, env)
  if (!is.null(call$subset)) call$subset <- eval(call$subset, data, env)
  call[[1]] <- quote(stats::model.frame)
  call$formula <- terms
  call$data <- data
  call$drop.unused.levels <- TRUE
  frame <- naming_columns(eval(call, env), terms, data, env)
  if (!nrow(frame)) {
    call$na.action <- stats::na.pass
    call$subset <- NULL
    empty <- names(Filter(function(column) length(column) && all(is.na(column)), eval(call, env)))
    if (length(empty)) fail("'", empty[1], "' is missing in every row. Leave that column out.")
    fail("No row is complete and in the subset. A fit needs at least 8.")
  }
  frame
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
  if (name == "time") time_order(column) else column
}

# The expressions that an option names: a column, bare or quoted, several quoted, or ~ a + b.
column_calls <- function(option, data, env) {
  value <- naming_columns(eval(option, data, env), option, data, env)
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
