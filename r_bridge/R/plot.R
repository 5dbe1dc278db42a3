# From Okabe and Ito's palette, which colour-blind readers can tell apart.
colours <- c(
  rises = "#0072B2", falls = "#D55E00", turn = "#009E73", band = "#C4E5F7", data = "#999999"
)
sizer_colours <- c(down = "#D55E00", neither = "#E6D7EA", up = "#0072B2", sparse = "#999999")
cluster_colours <- c("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9")
bar_colours <- c("not significant" = "grey70", significant = "grey10")

# What both plot() and autoplot() draw of a curve.
fit_layers <- function(fit, y_range = range(fit$points$y)) {
  strips <- fit$monotonicity$table
  strips$kind <- c("falls", "rises")[1 + (strips$sign > 0)]
  strips$y <- y_range[1] - diff(y_range) * (0.08 - 0.02 * strips$sign)
  turns <- cbind(fit$modality$table, y = as.double(fit$turn_heights))
  list(points = thinned(fit$points), curve = fit$curve, strips = strips, turns = turns)
}

thinned <- function(rows) rows[seq(1, nrow(rows), nrow(rows) %/% 5000 + 1), , drop = FALSE]

response_label <- function(fit) {
  paste0(names(fit$model)[1], if (nrow(fit$coefficients)) " (adjusted)")
}

longest_bars <- function(fit) {
  bars <- fit$barcode[sort(utils::head(order(!fit$barcode$significant), 30)), ]
  cbind(bars, rank = -seq_len(nrow(bars)), kind = names(bar_colours)[1 + bars$significant])
}

# Each mode's height comes from a scale of its own, so its marker is put on the drawn curve.
on_curve <- function(fit) {
  stats::approx(as.double(fit$grid$axes[[1]]), as.double(fit$grid$values), fit$modes[[1]])
}

coloured_rows <- function(fit) {
  rows <- as.data.frame(numeric_columns(fit$model), col.names = paste0("x", seq_along(fit$model)))
  rows$colour <- colours[["data"]]
  if (length(fit$labels)) rows$colour <- cluster_colours[(fit$labels - 1) %% 5 + 1]
  thinned(rows)
}

#' Draw a fit
#'
#' A curve is drawn over its data, with strips where it is shown to rise (blue) or fall (orange)
#' and an interval for each peak and valley. A density is drawn with its modes.
#'
#' @param x,object A fit, or a SiZer map.
#' @param which The panels to draw; `autoplot()` takes one.
#' @param ... Not used.
#' @return `plot()` returns its input invisibly, and `autoplot()` a ggplot.
#' @examples
#' plot(ph_regression(accel ~ times, MASS::mcycle))
#' plot(density_modes(faithful))
#' @export
plot.ph_regression <- function(x, which = c("fit", "derivative", "barcode"), ...) {
  no_dots(...)
  which <- match.arg(which, several.ok = TRUE)
  if (length(which) > 1) {
    old <- graphics::par(mfrow = c(length(which), 1), mar = c(4, 4, 2, 1))
    on.exit(graphics::par(old))
  }
  for (panel in which) {
    switch(panel,
      fit = draw_fit(x, "Fit"),
      derivative = draw_derivative(x),
      barcode = draw_barcode(x, x$slope_name)
    )
  }
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.curve_comparison <- function(x, ...) {
  no_dots(...)
  fits <- utils::head(x$fits, 24)
  old <- graphics::par(mfrow = grDevices::n2mfrow(length(fits)), mar = c(4, 4, 2, 1))
  on.exit(graphics::par(old))
  everything <- do.call(rbind, lapply(fits, `[[`, "points"))
  Map(draw_fit, fits, names(fits), list(everything))
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.phreg_density <- function(x, ...) {
  no_dots(...)
  d <- ncol(x$model)
  pairs <- if (d == 1) list(1) else utils::combn(d, 2, simplify = FALSE)
  old <- graphics::par(mfrow = rev(grDevices::n2mfrow(length(pairs) + 1)), mar = c(4, 4, 2, 1))
  on.exit(graphics::par(old))
  for (pair in pairs) if (d == 1) draw_density(x) else draw_pair(x, pair)
  if (inherits(x, "topological_kde")) {
    plot(x$loss, type = "b", pch = 16, bty = "l", main = "Loss")
    graphics::abline(v = glance(x)$bandwidth, col = colours[["falls"]])
  } else {
    draw_barcode(x, "density")
  }
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.sizer_map <- function(x, ...) {
  no_dots(...)
  places <- unique(x$x)
  plot(
    range(places), range(as.double(x$h)),
    type = "n", log = "y", xlab = attr(x, "x_name"),
    ylab = "bandwidth"
  )
  graphics::image(
    as.double(places), unique(as.double(x$h)), matrix(x$state, length(places)),
    breaks = -1.5:2.5, col = sizer_colours, add = TRUE
  )
  legend_above(names(sizer_colours), fill = sizer_colours)
  invisible(x)
}

legend_above <- function(...) {
  graphics::legend(
    "bottomright", ...,
    horiz = TRUE, bty = "n", inset = c(0, 1), xpd = NA, cex = 0.85, text.width = NA
  )
}

draw_bars <- function(from, to, y, colour) {
  graphics::segments(from, y, to, y, colour, lwd = 5, lend = 1)
}

draw_fit <- function(fit, title, extent = fit$points) {
  layers <- fit_layers(fit, range(extent$y))
  plot(
    layers$points$x, layers$points$y,
    pch = 16, cex = 0.7, col = colours[["data"]], bty = "l", xlim = range(extent$x),
    ylim = range(extent$y, layers$strips$y), xlab = fit$curve_name, ylab = response_label(fit)
  )
  graphics::title(paste0(title, ": ", fit$monotonicity$verdict), adj = 0, cex.main = 1)
  for (piece in split(fit$curve, fit$curve$piece)) graphics::lines(piece$x, piece$fit, lwd = 2)
  strips <- layers$strips
  turns <- layers$turns
  draw_bars(strips$lower, strips$upper, strips$y, colours[strips$kind])
  graphics::segments(turns$lower, turns$y, turns$upper, turns$y, colours[["turn"]], lwd = 2)
  shapes <- ifelse(turns$kind == "peak", 24, 25)
  graphics::points(turns$location, turns$y, pch = shapes, bg = colours[["turn"]], cex = 1.4)
  if (title == "Fit") legend_above(c("rises", "falls"), fill = colours[c("rises", "falls")])
}

draw_derivative <- function(fit) {
  curve <- fit$curve
  plot(
    curve$x, curve$estimate,
    type = "n", bty = "l", xlab = fit$curve_name, ylab = fit$slope_name,
    ylim = range(curve[c("estimate", "lower", "upper")], 0, na.rm = TRUE)
  )
  graphics::title("Slope", adj = 0, cex.main = 1)
  for (piece in split(curve, curve$piece)) {
    outline <- c(piece$lower, rev(piece$upper))
    graphics::polygon(c(piece$x, rev(piece$x)), outline, col = colours[["band"]], border = NA)
    graphics::lines(piece$x, piece$estimate, lwd = 2)
  }
  graphics::abline(h = 0, lty = 2)
}

draw_barcode <- function(fit, quantity) {
  bars <- longest_bars(fit)
  plot(
    range(bars$birth, bars$death), c(min(bars$rank, -4), -0.5),
    type = "n", yaxt = "n", bty = "l", xlab = quantity, ylab = "bars"
  )
  graphics::title("Barcode", adj = 0, cex.main = 1)
  draw_bars(bars$death, bars$birth, bars$rank, bar_colours[bars$kind])
  graphics::legend("bottomright", names(bar_colours), fill = bar_colours, bty = "n", cex = 0.85)
}

draw_density <- function(fit) {
  x <- fit$grid$axes[[1]]
  plot(
    x, fit$grid$values,
    type = "l", lwd = 2, bty = "l", xlim = fit$limits,
    ylim = c(0, max(fit$grid$values)), xlab = names(fit$model), ylab = "density"
  )
  graphics::rug(coloured_rows(fit)$x1, col = colours[["data"]], quiet = TRUE)
  graphics::points(on_curve(fit), pch = 24, bg = colours[["falls"]], cex = 1.4)
}

draw_pair <- function(fit, pair) {
  rows <- coloured_rows(fit)
  plot(
    rows[pair],
    pch = 16, cex = 0.7, col = rows$colour, bty = "l", xlim = fit$limits[, pair[1]],
    ylim = fit$limits[, pair[2]], xlab = names(fit$model)[pair[1]], ylab = names(fit$model)[pair[2]]
  )
  if (length(axes <- fit$grid$axes)) {
    heights <- matrix(fit$grid$values, length(axes[[1]]))
    graphics::contour(axes[[1]], axes[[2]], heights, nlevels = 6, drawlabels = FALSE, add = TRUE)
  }
  graphics::points(fit$modes[pair], pch = 24, bg = colours[["falls"]], cex = 1.4)
}
