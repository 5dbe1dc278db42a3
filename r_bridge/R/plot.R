sizer_colours <- c(down = "#D55E00", neither = "#E6D7EA", up = "#0072B2", sparse = "#999999")

#' Draw a fit
#'
#' A curve is drawn over its data, with its band, strips where it is shown to rise (blue) or fall
#' (orange), and an interval for each peak and valley. Its barcode is the certified one.
#' A screen is a heat map of its selected curves, by shape and by the place of the turn.
#' A density is drawn with its modes. `geom_smooth(method = ph_regression)` adds the curve and its
#' simultaneous band to any ggplot.
#'
#' @param x,object A fit, a SiZer map, or a result of [compare_sizer()].
#' @param which The panels to draw, by name or number; `autoplot()` takes one. A density of three
#'   or four columns has a numbered panel for each pair.
#' @param reference The x to draw differences or ratios against; under a link, else the median.
#' @param scale Under a link: `"link"` for ratios, or `"response"` for the risk or rate itself.
#' @param points Whether to draw the data.
#' @param shape Draw the curve that [constrained()] gives. These four options need Python.
#' @param ... For `plot()`: `main`, `xlab`, `ylab`, `xlim` and `ylim` of the first panel. The next
#'   panels with the same x follow its `xlab` and `xlim`.
#' @return `plot()` returns its input invisibly, and `autoplot()` a ggplot.
#' @examples
#' plot(ph_regression(accel ~ times, MASS::mcycle))
#' plot(density_modes(faithful))
#' if (require(ggplot2)) ggplot(cars, aes(speed, dist)) + geom_smooth(method = ph_regression)
#' @export
plot.ph_regression <- function(x, which = c("fit", "derivative", "barcode"), ...,
                               reference = NULL, scale = "link", points = TRUE, shape = NULL) {
  panels <- curve_panels(current(x), reference, scale, points, shape)
  panels <- relabelled(panels[match.arg(panel_names(which), names(panels), TRUE)], ...)
  draw_panels(panels, c(length(panels), 1))
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.curve_comparison <- function(x, ...) {
  shared <- current(x)$shared_axes
  panels <- relabelled(current(x)$panels, ...)
  layout <- if (shared) grDevices::n2mfrow(length(panels)) else c(length(panels), 1)
  draw_panels(panels, layout, shared)
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.curve_difference <- function(x, ...) {
  draw_panels(relabelled(current(x)$panels, ...), c(1, 1))
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.curve_screen <- function(x, ...) {
  old <- graphics::par(mar = c(4, 9, 3, 1))
  on.exit(graphics::par(old))
  draw_panels(relabelled(current(x)$panels, ...), c(1, 1))
  invisible(x)
}

#' @rdname plot.ph_regression
#' @export
plot.phreg_density <- function(x, ...) {
  panels <- relabelled(current(x)$panels, ...)
  draw_panels(panels, rev(grDevices::n2mfrow(length(panels))))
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

#' @rdname plot.ph_regression
#' @export
plot.sizer_comparison <- function(x, ...) {
  old <- graphics::par(mfrow = c(2, 1), mar = c(4, 4, 3, 1))
  on.exit(graphics::par(old))
  edges <- setdiff(as.double(c(x$table$lower, x$table$upper)), as.double(range(x$map$x)))
  draw_panels(relabelled(list(replace(x$panel, "x_limits", list(range(x$map$x)))), ...))
  graphics::abline(v = edges, lty = 3)
  plot(x$map)
  graphics::abline(v = edges, lty = 3)
  graphics::abline(h = as.double(x$bandwidth), lty = 2)
  invisible(x)
}

# As in plot.lm(), panels may be given by number.
panel_names <- function(which) {
  if (is.numeric(which)) c("fit", "derivative", "barcode")[which] else which
}

curve_panels <- function(fit, reference, scale, points, shape) {
  if (is.null(c(reference, shape)) && identical(scale, "link") && isTRUE(points)) {
    return(fit$panels)
  }
  reference <- as_points(reference, fit, "reference")
  options <- list(reference = reference, scale = scale, points = points, shape = shape)
  panel <- call_python("ask", record = fit$record, question = "panel", options = options)
  replace(fit$panels, "fit", as_panels(list(panel), fit$axis))
}

relabelled <- function(panels, main = NULL, xlab = NULL, ylab = NULL, xlim = NULL, ylim = NULL,
                       ...) {
  no_dots(...)
  alike <- vapply(panels, function(own) startsWith(panels[[1]]$x_label, own$x_label), TRUE)
  set <- function(panel, ...) utils::modifyList(panel, Filter(Negate(is.null), list(...)))
  panels[alike] <- lapply(panels[alike], set, x_label = xlab, x_limits = xlim)
  panels[[1]] <- set(panels[[1]], title = main, y_label = ylab, y_limits = ylim)
  panels
}

legend_above <- function(...) {
  graphics::legend(
    "bottomright", ...,
    horiz = TRUE, bty = "n", inset = c(0, 1), xpd = NA, cex = 0.85, text.width = NA
  )
}

# The triangles' symbols, and that of any other mark in a legend.
symbol_of <- function(marks) c(24, 25, 22)[match(marks, c("up", "down"), 3)]

# The limits of "x" or "y" that hold some panels.
limits_of <- function(panels, side) {
  stated <- panels[[1]][[paste0(side, "_limits")]]
  tables <- lapply(do.call(c, unname(lapply(panels, `[[`, "layers"))), `[[`, "table")
  columns <- lapply(tables, function(table) as.list(table[startsWith(names(table), side)]))
  if (is.null(stated)) range(do.call(c, unname(do.call(c, columns)))) else c(stated)
}

draw_panels <- function(panels, layout, shared = FALSE) {
  plain_numbers <- options(scipen = 3)
  on.exit(options(plain_numbers))
  if (length(panels) > 1) {
    old <- graphics::par(mfrow = layout, mar = c(4, 4, 3 - shared, 1))
    on.exit(graphics::par(old), add = TRUE)
  }
  for (panel in panels) {
    extent <- if (shared) panels else list(panel)
    plot(
      limits_of(extent, "x"), limits_of(extent, "y"),
      type = "n", bty = "l", xlab = panel$x_label, ylab = sub("\n", " ", panel$y_label),
      log = if (isTRUE(panel$log_y)) "y" else "", yaxt = if (panel$y_ticks) "s" else "n",
      xaxt = if (length(panel$x_ticks)) "n" else "s"
    )
    if (length(panel$x_ticks)) graphics::axis(1, panel$x_ticks$at, panel$x_ticks$labels)
    if (length(panel$rows)) graphics::axis(2, panel$rows$at, panel$rows$labels, las = 1)
    graphics::title(panel$title, adj = 0, cex.main = 1, line = 1.6 - shared)
    for (layer in panel$layers) draw_layer(layer$mark, layer$table, layer$colour)
    keys <- legend_keys(panel$layers)
    if (nrow(keys) && !shared) {
      legend_above(keys$label, pch = symbol_of(keys$mark), col = keys$colour, pt.bg = keys$colour)
    }
  }
}

legend_keys <- function(layers) {
  keys <- lapply(layers, function(layer) as.data.frame(layer[c("mark", "colour", "label")]))
  keys <- unique(do.call(rbind, c(keys, list(data.frame(mark = "", colour = "", label = "")))))
  keys[nzchar(keys$label), ]
}

draw_layer <- function(mark, table, colour) {
  x <- table[["x"]]
  y <- table[["y"]]
  switch(mark,
    points = graphics::points(x, y, pch = 16, cex = 0.7, col = colour),
    dots = graphics::points(x, y, pch = 16, cex = 1.2, col = colour),
    up = ,
    down = graphics::points(x, y, pch = symbol_of(mark), col = "white", bg = colour, cex = 1.6),
    line = graphics::lines(x, y, col = colour, lwd = 2),
    contour = graphics::lines(x, y, col = colour),
    band = graphics::polygon(c(x, rev(x)), c(y, rev(table$y_end)), col = colour, border = NA),
    intervals = graphics::segments(x, y, table$x_end, y, colour, lwd = 2),
    tiles = ,
    boxes = graphics::rect(x, y, table$x_end, table$y_end, col = colour, border = colour),
    level = graphics::abline(h = y, col = colour, lty = 2),
    place = graphics::abline(v = x, col = colour, lty = 2)
  )
}
