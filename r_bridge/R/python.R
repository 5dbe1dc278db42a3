python <- new.env(parent = emptyenv())

# The Python half ships inside this package, so the two are always of one version.
python_half <- function(...) system.file("python", ..., package = "phreg")

python_dependencies <- function() {
  project <- paste(readLines(python_half("pyproject.toml"), warn = FALSE), collapse = " ")
  listed <- regmatches(project, regexpr("(?<= dependencies = \\[)[^]]*", project, perl = TRUE))
  scan(text = gsub(",", "", listed), what = "", quiet = TRUE)
}

.onLoad <- function(libname, pkgname) {
  reticulate::py_require(python_dependencies(), python_version = ">=3.11")
}

fail <- function(...) stop(..., call. = FALSE)

load_bridge <- function() {
  sys <- reticulate::import("sys")
  sys$path <- unique(c(python_half(), sys$path)) # and it stays there, for parallel workers
  sizer <- reticulate::import("phreg.sizer.r")
  sizer$host <- function(code, ...) do.call(eval(str2lang(code)), lapply(list(...), as.double))
  reticulate::import("phreg.bridge")$call
}

call_python <- function(.call, ...) {
  arguments <- list(...)
  if (is.null(python$call)) {
    python$call <- tryCatch(load_bridge(), error = function(error) {
      fail(
        "phreg's Python half did not load: ", sub("\n.*", "", conditionMessage(error)),
        "\nRestart R and run Sys.setenv(RETICULATE_PYTHON = \"managed\") first, so that ",
        "reticulate provides Python. One of your own needs version 3.11 or later, with ",
        toString(python_dependencies()), "."
      )
    })
  }
  outcome <- python$call(.call, arguments)
  if (!is.null(outcome$error)) fail(outcome$error)
  for (message in outcome$warnings) warning(message, call. = FALSE)
  outcome$value
}

# To NumPy, R's NA is a signalling NaN, which draws warnings.
as_nan <- function(values) replace(values, is.na(values), NaN)

ask <- function(fit, question, ...) {
  options <- Filter(Negate(is.null), list(...))
  answer <- call_python("ask", record = fit$record, question = question, options = options)
  axis <- if (inherits(fit, "phreg_density")) time_axis(fit$axes) else fit$axis
  answer$table <- as_table(answer$table, axis)
  answer
}

as_table <- function(plain, axis = NULL) {
  restore <- function(values, kind) {
    if (kind == "text") {
      return(as.character(unlist(values)))
    }
    values <- as.double(values)
    values[is.nan(values)] <- NA
    switch(kind,
      integer = as.integer(values),
      logical = as.logical(values),
      level = ordered(axis$levels[values], axis$levels),
      time = ,
      duration = from_seconds(values, kind, axis),
      values
    )
  }
  columns <- Map(restore, plain$columns, plain$kinds)
  list2DF(stats::setNames(columns, sub("^pvalue$", "p.value", plain$names)))
}

as_panels <- function(plain, axis = NULL) {
  lapply(plain, function(panel) {
    panel$layers <- lapply(panel$layers, function(layer) {
      layer$table <- as_table(layer$table, axis)
      layer
    })
    if (!is.null(panel$x_limits)) panel$x_limits <- as_table(panel$x_limits, axis)$x
    panel
  })
}

named_options <- function(...) {
  names <- ...names()
  if (...length() && (is.null(names) || !all(nzchar(names)))) {
    fail("Options need names, as in alpha = 0.01.")
  }
  # An option that is a column cannot be evaluated here, and is most likely a misspelt argument.
  value <- function(k, ...) {
    tryCatch(...elt(k), error = function(error) {
      fail(
        "Cannot use ", names[k], ": ", conditionMessage(error), ". The arguments that name ",
        "columns include weights, groups, time, absorb and exposure; write them in full."
      )
    })
  }
  stats::setNames(lapply(seq_len(...length()), function(k) value(k, ...)), names)
}

no_dots <- function(...) {
  if (...length()) fail("Unknown argument: ", toString(c(...names(), "(unnamed)")[1]), ".")
}
