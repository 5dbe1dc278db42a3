#' Verdicts on a curve or a part of it
#'
#' "increasing" means a significant rise and no significant fall, and "convex" likewise. Counts of
#' peaks and valleys are lower bounds. Regions may be chosen after looking at the fit.
#'
#' @param fit A fit from [ph_regression()], or a comparison, for a list with an answer a group.
#' @param region `c(lower, upper)` in the units of the curve's variable; `NA` leaves an end open.
#' @return A list with a `statement` in words. Verdicts hold `verdict`, the `p.value` for any slope
#'   or bend in the region, and the `evidence`: stretches somewhere in which the slope or bend has
#'   that `sign`. `modality()` holds `n_peaks`, `n_valleys`, the `p.value` for any turn, and their
#'   `features`, with sharp intervals and `outer_` ones that assume nothing. `tidy()` gives the
#'   table of either.
#' @examples
#' fit <- ph_regression(accel ~ times, MASS::mcycle)
#' monotonicity(fit, c(NA, 21))
#' convexity(fit)
#' modality(fit)
#' @export
monotonicity <- function(fit, region = NULL) verdict(fit, "monotonicity", region, "evidence")

#' @rdname monotonicity
#' @export
convexity <- function(fit, region = NULL) verdict(fit, "convexity", region, "evidence")

#' @rdname monotonicity
#' @export
modality <- function(fit, region = NULL) verdict(fit, "modality", region, "features")

verdict <- function(fit, question, region, table_name) {
  if (inherits(fit, "curve_comparison")) {
    return(lapply(current(fit)$fits, verdict, question, region, table_name))
  }
  fit <- current_curve(fit, question == "monotonicity")
  answer <- fit[[question]]
  if (!is.null(region)) answer <- ask(fit, question, region = as_region(region, fit))
  if (isTRUE(is.nan(answer$pvalue))) {
    answer$pvalue <- if (fit$record$method == "paper") NA_real_ else ask(fit, question)$pvalue
  }
  new_answer(answer, table_name)
}

#' @export
`$.phreg_answer` <- function(x, name) {
  x[[sub("^pvalue$", "p.value", name), exact = FALSE]]
}

new_answer <- function(answer, table_name) {
  names(answer)[names(answer) == "table"] <- table_name
  names(answer)[names(answer) == "pvalue"] <- "p.value"
  structure(answer, class = "phreg_answer")
}

current_curve <- function(fit, or_difference = FALSE) {
  if (!inherits(fit, c("ph_regression", if (or_difference) "curve_difference"))) {
    hint <- if (inherits(fit, "curve_comparison")) " That holds one for each group in $fits."
    fail("fit must come from ph_regression(), and this is a ", class(fit)[1], ".", hint)
  }
  current(fit)
}

#' @export
print.phreg_answer <- function(x, ...) {
  writeLines(strwrap(c(paste(c(x[["verdict"]], x$statement), collapse = ": "), x$notes)))
  table <- tidy(x)
  if (!is.null(table$p.value)) table$p.value <- format.pval(table$p.value, 2, eps = 0.001)
  if (nrow(table)) print(table, row.names = FALSE)
  invisible(x)
}

#' The barcode and its confidence set
#'
#' The barcode is that of the slope, smoothed at the fit's bandwidth, or of a density. The
#' confidence set holds every barcode within a bottleneck distance `radius` of it.
#'
#' @inheritParams monotonicity
#' @param fit A fit; for `conf_set()`, one from [ph_regression()].
#' @param negate Take the negative of the slope.
#' @param certified Give bars that the true slope provably has. The curve is shown to rise exactly
#'   when the first bar's birth is at least 0, and to fall when its death is at most 0.
#' @param dimension For [topological_kde()]: 0 for modes, 1 for loops, and so on.
#' @param method `"bootstrap"`, or `"hoeffding"` for a finite-sample bound.
#' @param bounds For `"hoeffding"`: `c(lo, hi)`, limits that the response cannot pass.
#' @return A data frame with one row a bar, longest first; or a list with `z`, `radius`, `alpha`,
#'   `method` and the barcode at its `centre`.
#' @examples
#' fit <- ph_regression(accel ~ times, MASS::mcycle)
#' barcode(fit, c(15, 35))
#' barcode(fit, certified = TRUE)
#' conf_set(fit)$radius
#' @export
barcode <- function(fit, region = NULL, negate = FALSE, dimension = 0, certified = FALSE) {
  if (!inherits(fit, c("ph_regression", "phreg_density"))) fail("fit must be one curve or density.")
  fit <- current(fit)
  if (dimension != 0) {
    if (!inherits(fit, "topological_kde")) fail("Only topological_kde() has higher dimensions.")
    return(ask(fit, "barcode", dimension = dimension)$table)
  }
  stored <- fit[[if (certified) "certified" else "barcode"]]
  if (is.null(region) && !negate && !is.null(stored)) {
    return(stored)
  }
  fit <- current_curve(fit)
  ask(fit, "barcode", region = as_region(region, fit), negate = negate, certified = certified)$table
}

#' @rdname barcode
#' @export
conf_set <- function(fit, method = NULL, bounds = NULL) {
  fit <- current_curve(fit)
  answer <- ask(fit, "conf_set", method = method, bounds = bounds)
  answer$statement <- sprintf(
    "%g%% confidence set (%s): bottleneck radius %.4g around",
    100 * (1 - answer$alpha), answer$method, answer$radius
  )
  new_answer(answer, "centre")
}

#' SiZer maps
#'
#' `sizer()` gives the sign of the smoothed derivative at each place and bandwidth; its 5% level is
#' only nominal, even for one bandwidth. `compare_sizer()` puts the fit's verdicts beside it.
#'
#' @inheritParams monotonicity
#' @param fit A fit from [ph_regression()]; for `sizer()` also one of [density_modes()] to a single
#'   column, which needs the feature package.
#' @param derivative 1 or 2.
#' @param engine `"native"`, or `"r"` for the SiZer package.
#' @param grid_length The number of points, and of bandwidths.
#' @param regions A list of regions; by default the stretches between peaks and valleys.
#' @return A data frame of `x`, `h` and `state` (-1 down, 0 neither, 1 up, 2 too sparse) that
#'   `plot()` draws; or a list with a `table` and `notes` on what SiZer ignores, which `plot()`
#'   draws as the fit above the map.
#' @examples
#' fit <- ph_regression(accel ~ times, MASS::mcycle)
#' plot(sizer(fit))
#' compare_sizer(fit)
#' plot(compare_sizer(fit))
#' @export
sizer <- function(fit, region = NULL, derivative = 1, engine = "native", grid_length = 41) {
  if (inherits(fit, "density_modes")) {
    if (nargs() > 1) fail("The SiZer map of a density takes no options.")
    map <- ask(current(fit), "sizer")$table
  } else {
    fit <- current_curve(fit)
    map <- ask(
      fit, "sizer",
      derivative = derivative, engine = engine, grid_length = grid_length
    )$table
  }
  if (!is.null(region)) {
    ends <- as_region(region, fit)
    x <- to_seconds(map$x, fit$axis, "x")
    map <- map[x >= ends[1] & x <= ends[2], ]
    if (!nrow(map)) fail("region is empty or reversed. Give c(lower, upper) within the data.")
  }
  as_sizer_map(map, fit)
}

as_sizer_map <- function(map, fit) {
  x_name <- c(fit$curve_name, names(fit$model))[1]
  structure(map, x_name = x_name, class = c("sizer_map", "data.frame"))
}

#' @rdname sizer
#' @export
compare_sizer <- function(fit, regions = NULL, derivative = 1, engine = "native") {
  fit <- current_curve(fit)
  if (!is.null(regions)) regions <- unname(lapply(regions, as_region, fit))
  answer <- ask(fit, "compare_sizer", regions = regions, derivative = derivative, engine = engine)
  map <- as_sizer_map(as_table(answer$map, fit$axis), fit)
  answer[c("map", "panel", "bandwidth")] <- list(map, fit$panels$fit, fit$bandwidth)
  structure(answer, class = c("sizer_comparison", "phreg_answer"))
}
