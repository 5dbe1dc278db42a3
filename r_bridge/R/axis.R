# Dates, times and durations cross to Python as seconds; an axis remembers what they were.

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

to_seconds <- function(x, axis, name) {
  switch(axis$class,
    Date = as.double(as.Date(x)) * 86400,
    POSIXct = as.double(as.POSIXct(if (inherits(x, "Date")) format(x) else x, tz = axis$zone)),
    difftime = span_in_seconds(x, axis),
    as_numbers(x, name)
  )
}

span_in_seconds <- function(span, axis) {
  if (is.null(span) || axis$kind == "double") {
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

as_points <- function(values, fit, name) {
  if (fit$axis$kind == "time" && is.numeric(values)) {
    fail(name, " must hold dates, such as as.Date(\"1980-01-01\"), since the variable does.")
  }
  if (!is.null(values)) to_seconds(values, fit$axis, name)
}

as_region <- function(region, fit, name = "region") {
  if (is.null(region)) {
    return(NULL)
  }
  if (length(region) != 2) fail(name, " must be c(lower, upper); NA leaves an end open.")
  closed <- !is.na(region) & !is.infinite(unclass(region))
  ends <- c(-Inf, Inf)
  if (any(closed)) ends[closed] <- as_points(region[closed], fit, name)
  ends
}

as_numbers <- function(values, name) {
  if (NCOL(values) != 1) {
    fail(
      "'", name, "' has ", NCOL(values), " columns where one is needed. ",
      "Give the curve a plain variable, and counts of successes as a proportion with weights."
    )
  }
  if (!is.numeric(values) && !is.logical(values)) {
    fail(
      "'", name, "' holds ", class(values)[1], " values, such as '", stats::na.omit(values)[1],
      "', where numbers are needed. Use as.numeric(as.character()) or as.Date()."
    )
  }
  as.double(values)
}
