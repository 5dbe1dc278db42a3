#' Screen many curves at once
#'
#' Says which of many responses change along the curve's variable, and which of those turn, each
#' with a false discovery rate. Variances are moderated across the responses, as in limma.
#'
#' @inheritParams ph_regression
#' @param responses A matrix with one row a response, as Bioconductor has them, dense or a
#'   `dgCMatrix`; or a matrix or data frame with one column a response. If both fit the design, a
#'   matrix is read by rows. Samples are matched by name if both have names, and else by position.
#' @param formula With no response, such as `~ time + batch`.
#' @param design A data frame of the samples.
#' @param fdr The false discovery rate of changes; and likewise of turns.
#' @param family `poisson` takes counts, which may be overdispersed, and works on their log2.
#' @param exposure For counts: the library sizes. Without them, counts are compared as they are.
#' @param n_jobs,progress The number of Python workers, and whether long steps show a bar.
#' @return A plain list of class `curve_screen`. `tidy()` has one row a response: its `shape`,
#'   `p.value` and `q.value` for a change, `turn_p.value` and `turn_q.value` for a turn, the turn's
#'   `location`, the curve's range as `change`, and a `note` if it was not fitted.
#'   `screen[["name"]]` is that response's whole fit, as from [ph_regression()].
#' @examples
#' samples <- data.frame(time = rep(1:8, each = 3))
#' genes <- matrix(rnorm(200 * 24), 200, dimnames = list(paste0("gene", 1:200), NULL))
#' genes[1:20, ] <- genes[1:20, ] + 6 * outer(rep(1, 20), sin(samples$time / 3))
#' screen <- screen_curves(genes, ~time, samples)
#' summary(screen)
#' modality(screen[["gene1"]])
#' plot(screen)
#' @export
screen_curves <- function(responses, formula, design, fdr = 0.05, weights, groups, absorb,
                          family = "gaussian", exposure, n_jobs = NULL, progress = TRUE) {
  if (!inherits(formula, "formula") || length(formula) != 2) {
    fail("formula must have no response here, as in ~ time.")
  }
  values <- response_rows(responses, design)
  call <- with_passed_names(match.call(), design, parent.frame())
  design$.response <- 0.5 # no family would read weights as its counts
  formula <- stats::as.formula(call("~", quote(.response), formula[[2]]), environment(formula))
  terms <- curve_terms(formula, design, parent.frame())
  frame <- model_frame(call, terms, design)
  if (length(omitted <- stats::na.action(frame))) values <- values[, -omitted, drop = FALSE]
  names <- if (is.null(rownames(values))) as.character(seq_len(nrow(values))) else rownames(values)
  parts <- regression_data(frame, family_name(family))
  plain <- call_python("screen_all",
    rows = parts$python, values = as_doubles(values), names = as.list(enc2utf8(names)),
    options = list(fdr = fdr, n_jobs = n_jobs, progress = progress)
  )
  table <- as_table(plain$table, parts$r$axis)
  names(table) <- sub("([pq])value$", "\\1.value", names(table))
  shape <- factor(plain$shape$levels[plain$shape$code], plain$shape$levels)
  note <- replace(character(length(names)), plain$note$at, as.character(plain$note$text))
  parts$r$extras <- extra_calls(call, design, environment(terms))
  structure(
    c(plain[c("summary", "nobs", "record")], list(
      format = saved_format, table = data.frame(response = names, shape, table, note),
      panels = as_panels(plain$panels, parts$r$axis), responses = values, design = parts$r,
      family = family_name(family), terms = terms, call = call
    )),
    class = c("curve_screen", "phreg_fit")
  )
}

# One row a response, and one column for each row of the design.
response_rows <- function(responses, design) {
  if (!is.data.frame(design)) fail("design must be a data frame with one row a sample.")
  if (length(dim(responses)) != 2) fail("responses must be a matrix or a data frame.")
  fits <- dim(responses) == nrow(design)
  if (!any(fits)) {
    fail(
      "responses is ", nrow(responses), " by ", ncol(responses), ", and the design has ",
      nrow(design), " rows. Pass one row of the design for every sample."
    )
  }
  by_column <- !fits[2] || fits[1] && is.data.frame(responses)
  if (is.data.frame(responses)) {
    text <- Filter(Negate(is.numeric), responses)
    Map(as_numbers, text, names(text))
    responses <- as.matrix(responses)
  }
  if (by_column) responses <- if (isS4(responses)) Matrix::t(responses) else t(responses)
  samples <- colnames(responses)
  if (is.null(samples) || .row_names_info(design) < 0 || identical(samples, rownames(design))) {
    return(responses)
  }
  if (!setequal(samples, rownames(design))) {
    fail("The samples' names do not match the design's row names. Align them, or drop either.")
  }
  responses[, rownames(design), drop = FALSE]
}

as_doubles <- function(values) {
  if (inherits(values, "dgCMatrix")) {
    return(values)
  }
  values <- as.matrix(values)
  if (!is.numeric(values)) fail("responses must hold numbers.")
  storage.mode(values) <- "double"
  if (anyNA(values)) as_nan(values) else values
}

#' @export
`[[.curve_screen` <- function(x, i, ...) {
  x <- unclass(current(x))
  k <- if (is.character(i)) match(i, x$table$response) else i
  if (is.na(k) && i %in% names(x)) {
    return(x[[i]])
  }
  if (length(k) != 1 || is.na(x$table$note[k])) fail("The screen has no response '", i[1], "'.")
  if (nzchar(x$table$note[k])) fail("Response '", i, "' has no fit: ", x$table$note[k])
  own <- x$record
  own[c("squares", "alpha", "location")] <- list(own$squares[, k], own$alpha[k], own$location[k])
  values <- as_doubles(as.matrix(x$responses[k, , drop = FALSE]))
  plain <- call_python("screen_one",
    rows = regression_data(x$design$model, x$family)$python, values = values,
    name = enc2utf8(x$table$response[k]), record = own
  )
  x$design$model[[1]] <- c(values)
  x$design$model[["(exposure)"]] <- x$design$extras[["(exposure)"]] <- NULL
  new_regression(plain, with_response(x$design, x$table$response[k]))
}

# A screen's terms and model frame, with a response's own name in place of the stand-in's.
with_response <- function(design, name) {
  name <- utils::tail(make.unique(c(all.vars(design$terms), name)), 1)
  symbol <- as.name(if (nzchar(name)) name else ".response")
  terms <- design$terms
  terms[[2]] <- attr(terms, "variables")[[2]] <- attr(terms, "predvars")[[2]] <- symbol
  rownames(attr(terms, "factors"))[1] <- deparse1(symbol, backtick = TRUE)
  names(design$model)[1] <- as.character(symbol)
  design$terms <- attr(design$model, "terms") <- terms
  design
}

#' @rdname tidy.ph_regression
#' @export
tidy.curve_screen <- function(x, ...) {
  no_dots(...)
  current(x)$table
}

#' @rdname tidy.ph_regression
#' @export
glance.curve_screen <- function(x, ...) {
  no_dots(...)
  x <- current(x)
  counts <- as.list(table(x$table$shape))
  data.frame(stats::setNames(counts, gsub(" ", "_", names(counts))), nobs = x$nobs)
}

#' @export
print.curve_screen <- function(x, ...) {
  cat("<curve_screen> ", deparse1(x$call$formula), "\n", sep = "")
  print(glance(x), row.names = FALSE)
  invisible(x)
}
