# The questions whose answers format-1-kinds.rds holds beside each of its fits.
saved_answers <- function(fit) {
  if (inherits(fit, "curve_comparison")) {
    each <- lapply(fit$fits, saved_answers)
    return(c(table_answers(fit), list(distances = fit$distances, fits = each)))
  }
  if (inherits(fit, "ph_regression")) {
    return(c(table_answers(fit), curve_answers(fit)))
  }
  c(table_answers(fit), list(barcode = barcode(fit), augment = augment(fit)), kde_answers(fit))
}

table_answers <- function(fit) {
  list(tidy = tidy(fit), glance = glance(fit), summary = summary(fit)$text, nobs = nobs(fit))
}

curve_answers <- function(fit) {
  x <- sort(fit$model[[fit$curve_name]])
  regions <- lapply(list(c(0, 0.6), c(0.3, 1), c(0.15, 0.85)), function(shares) {
    x[1 + round(shares * (length(x) - 1))]
  })
  rows <- fit$model[seq(1, length(x), length.out = 12), ]
  rows[[fit$curve_name]] <- x[1] + (x[length(x)] - x[1]) * seq(-0.05, 1, length.out = 12)
  list(
    coefficients = tidy(fit, "coefficients"),
    derivative = tidy(fit, "derivative"),
    fitted = fitted(fit),
    predicted = predict(fit, rows),
    monotonicity = lapply(regions, monotonicity, fit = fit),
    convexity = lapply(regions, convexity, fit = fit),
    modality = lapply(regions, modality, fit = fit),
    barcode = lapply(regions, barcode, fit = fit, negate = TRUE),
    conf_set = conf_set(fit),
    sizer = sizer(fit, grid_length = 8),
    compare_sizer = compare_sizer(fit)
  )
}

kde_answers <- function(fit) {
  if (inherits(fit, "topological_kde")) {
    list(
      predicted = predict(fit, fit$model[1:9, , drop = FALSE] * 1.01),
      compared = compare_bandwidths(fit),
      highest = barcode(fit, dimension = ncol(fit$model) - 1)
    )
  }
}

# Likewise for format-2.rds.
format_2_answers <- function(fit) {
  if (inherits(fit, "curve_comparison")) {
    gap <- difference(fit, names(fit$fits)[1], names(fit$fits)[2])
    return(c(table_answers(fit), list(test = tidy(fit, "test"), gap = curve_band(gap))))
  }
  if (inherits(fit, "curve_difference")) {
    return(list(tidy(fit), curve_band(fit, at = fit$band$x[3:5]), peak_shift(fit)))
  }
  if (inherits(fit, "phreg_density")) {
    return(c(table_answers(fit), list(barcode = barcode(fit), augment = augment(fit))))
  }
  x <- sort(fit$model[[fit$curve_name]])[round(c(0.1, 0.5, 0.9) * nobs(fit))]
  c(table_answers(fit), list(
    monotonicity = monotonicity(fit, x[1:2]),
    convexity = convexity(fit, x[2:3]),
    modality = modality(fit, x[-2]),
    certified = barcode(fit, x[-2], certified = TRUE),
    band = curve_band(fit, x, x[2]),
    change = change(fit, x[1], x[2]),
    inflections = inflections(fit),
    predicted = predict(fit, interval = "confidence")[1:9, ],
    vcov = vcov(fit)
  ))
}

# Likewise for format-3.rds. These are only what a fit stores, which must stay exact.
format_3_answers <- function(fit) {
  if (inherits(fit, "curve_comparison")) {
    gap <- difference(fit, names(fit$fits)[1], names(fit$fits)[2])
    stored <- list(test = tidy(fit, "test"), gap = tidy(gap), by = curve_band(gap)$estimate)
    return(c(table_answers(fit), stored))
  }
  if (inherits(fit, "phreg_density")) {
    valleys <- if (inherits(fit, "density_modes") && ncol(fit$modes) < 9) cuts(fit)
    return(c(table_answers(fit), list(barcode = barcode(fit), rows = augment(fit), cuts = valleys)))
  }
  if (!inherits(fit, "ph_regression")) {
    return(list(tidy = tidy(fit)))
  }
  x <- sort(fit$model[[fit$curve_name]])[round(c(0.3, 0.6, 0.9) * nrow(fit$model))]
  c(table_answers(fit), list(
    monotonicity = monotonicity(fit, x[1:2])[c("verdict", "p.value")],
    convexity = convexity(fit, x[-2])[c("verdict", "p.value")],
    band = curve_band(fit),
    predicted = curve_band(fit, x)$estimate,
    vcov = vcov(fit)
  ))
}
