# Dates, times and durations cross to Python as seconds, and ordered levels as their positions.
# An axis remembers what they were.

axis_of <- function(x) {
  if (inherits(x, "Date")) {
    list(kind = "time", class = "Date", units = "days")
  } else if (inherits(x, "POSIXt")) {
    zone <- c(attr(x, "tzone"), "")[1]
    if (!nzchar(zone)) zone <- suppressWarnings(Sys.timezone())
    if (!zone %in% OlsonNames()) zone <- "UTC"
    list(kind = "time", class = "POSIXct", units = "secs", zone = zone)
  } else if (inherits(x, "difftime")) {
    list(kind = "duration", class = "difftime", units = units(x))
  } else {
    list(kind = "double", class = "numeric")
  }
}

curve_axis <- function(x) {
  if (is.ordered(x)) list(kind = "level", class = "ordered", levels = levels(x)) else axis_of(x)
}

to_seconds <- function(x, axis, name, role = "") {
  if (axis$kind == "time" && is.numeric(x)) {
    fail(name, " must hold dates, such as as.Date(\"1980-01-01\"), since the fit's variable does.")
  }
  switch(axis$class,
    Date = as.double(as.Date(x)) * 86400,
    POSIXct = as.double(as.POSIXct(if (inherits(x, "Date")) format(x) else x, tz = axis$zone)),
    difftime = span_in_seconds(x, axis),
    ordered = level_positions(x, axis$levels, name),
    as_numbers(x, name, role)
  )
}

level_positions <- function(x, levels, name) {
  positions <- match(as.character(x), levels)
  if (any(unseen <- is.na(positions) & !is.na(x))) {
    fail(name, " has no fitted level '", x[unseen][1], "'. Use one of: ", toString(levels), ".")
  }
  as.double(positions)
}

span_in_seconds <- function(span, axis) {
  if (is.null(span) || is.null(axis$units)) {
    return(span)
  }
  if (!inherits(span, "difftime")) span <- as.difftime(span, units = axis$units)
  as.double(span, units = "secs")
}

from_seconds <- function(seconds, kind, axis) {
  if (kind == "duration") {
    span <- as.difftime(seconds, units = "secs")
    units(span) <- axis$units
    span
  } else if (axis$class == "Date") {
    .Date(seconds / 86400)
  } else {
    .POSIXct(seconds, axis$zone)
  }
}

as_points <- function(values, fit, name) if (!is.null(values)) to_seconds(values, fit$axis, name)

as_region <- function(region, fit, name = "region") {
  if (is.null(region)) {
    return(NULL)
  }
  if (length(region) != 2) fail(name, " must be c(lower, upper); NA leaves an end open.")
  if (is.numeric(region) && is.na(region[1]) && is.finite(region[2]) && fit$axis$kind == "time") {
    fail(name, " must hold dates, but c(NA, date) is numeric. Use as.Date(c(NA, \"1980-01-01\")).")
  }
  closed <- !is.na(region) & !is.infinite(unclass(region))
  ends <- c(-Inf, Inf)
  if (any(closed)) ends[closed] <- as_points(region[closed], fit, name)
  ends
}

as_numbers <- function(values, name, role = "") {
  if (NCOL(values) != 1) {
    fail(
      "'", name, "' has ", NCOL(values), " columns where one is needed. ",
      if (role == "response") "For cbind(), add family = binomial." else "Give a plain variable."
    )
  }
  if (inherits(values, c("Date", "POSIXt", "difftime"))) {
    fail("'", name, "' holds times where numbers are needed. Convert it with as.numeric().")
  }
  if (!is.numeric(values) && !all(is.na(values)) && !is.logical(values)) {
    cells <- as.list(enc2utf8(as.character(unique(stats::na.omit(values)))))
    is_factor <- is.factor(values)
    call_python("refuse_text",
      name = name, values = cells, is_factor = is_factor, is_curve = role == "curve"
    )
  }
  as.double(values)
}
