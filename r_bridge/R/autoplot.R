# Maps aesthetics to columns by name, so that R CMD check sees no undefined variables.
mapping <- function(...) do.call(ggplot2::aes, lapply(list(...), as.name))

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.ph_regression <- function(object, # nolint: object_name_linter.
                                   which = c("fit", "derivative", "barcode"), ...) {
  no_dots(...)
  switch(match.arg(which),
    fit = gg_fit(fit_layers(object), object) +
      ggplot2::labs(subtitle = object$monotonicity$verdict),
    derivative = ggplot2::ggplot(object$curve, mapping(x = "x", group = "piece")) +
      ggplot2::geom_ribbon(
        mapping(ymin = "lower", ymax = "upper"), stats::na.omit(object$curve),
        fill = colours[["band"]]
      ) +
      ggplot2::geom_hline(yintercept = 0, linetype = 2) +
      ggplot2::geom_line(mapping(y = "estimate")) +
      gg_axes(object, object$slope_name),
    barcode = ggplot2::ggplot(longest_bars(object)) +
      ggplot2::geom_linerange(
        mapping(xmin = "death", xmax = "birth", y = "rank", colour = "kind"),
        linewidth = 3
      ) +
      ggplot2::scale_colour_manual(NULL, values = bar_colours) +
      ggplot2::scale_y_continuous("bars", breaks = NULL) +
      ggplot2::labs(x = object$slope_name)
  )
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.curve_comparison <- function(object, ...) { # nolint: object_name_linter.
  no_dots(...)
  fits <- utils::head(object$fits, 24)
  layers <- lapply(fits, fit_layers, range(lapply(fits, function(fit) fit$points$y)))
  stack <- function(name) {
    tables <- lapply(layers, `[[`, name)
    group <- factor(rep(names(fits), vapply(tables, nrow, 1L)), names(fits))
    cbind(do.call(rbind, unname(tables)), group = group)
  }
  gg_fit(sapply(names(layers[[1]]), stack, simplify = FALSE), fits[[1]]) +
    ggplot2::facet_wrap("group")
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.phreg_density <- function(object, ...) { # nolint: object_name_linter.
  no_dots(...)
  names <- names(object$model)
  if (length(names) == 1) {
    modes <- stats::setNames(as.data.frame(on_curve(object)), c("x1", "x2"))
    curve <- data.frame(x1 = as.double(object$grid$axes[[1]]), x2 = as.double(object$grid$values))
    layer <- ggplot2::geom_line(data = curve)
  } else {
    modes <- stats::setNames(object$modes[1:2], c("x1", "x2"))
    rows <- coloured_rows(object)
    layer <- list(ggplot2::geom_point(data = rows, colour = rows$colour, size = 1))
    if (length(axes <- lapply(object$grid$axes, as.double))) {
      grid <- cbind(expand.grid(x1 = axes[[1]], x2 = axes[[2]]), z = as.double(object$grid$values))
      layer$density <- ggplot2::geom_contour(mapping(z = "z"), grid, colour = "grey10", bins = 7)
    }
  }
  ggplot2::ggplot(modes, mapping(x = "x1", y = "x2")) +
    layer +
    ggplot2::geom_point(shape = 24, fill = colours[["falls"]], size = 3) +
    ggplot2::coord_cartesian(object$limits[, 1], if (length(names) > 1) object$limits[, 2]) +
    ggplot2::labs(x = names[1], y = c(names, "density")[2])
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.sizer_map <- function(object, ...) { # nolint: object_name_linter.
  no_dots(...)
  state <- names(sizer_colours)[object$state + 2]
  cells <- data.frame(x = object$x, h = as.double(object$h), state = state)
  ggplot2::ggplot(cells, mapping(x = "x", y = "h", fill = "state")) +
    ggplot2::geom_tile() +
    ggplot2::scale_y_log10("bandwidth") +
    ggplot2::scale_fill_manual(NULL, values = sizer_colours) +
    ggplot2::xlab(attr(object, "x_name"))
}

gg_fit <- function(layers, fit) {
  strips <- if (nrow(layers$strips)) {
    span <- mapping(xmin = "lower", xmax = "upper", y = "y", colour = "kind")
    list(
      ggplot2::geom_linerange(span, layers$strips, linewidth = 2, orientation = "y"),
      ggplot2::scale_colour_manual(NULL, values = colours[c("rises", "falls")])
    )
  }
  turns <- if (nrow(layers$turns)) {
    place <- mapping(x = "location", xmin = "lower", xmax = "upper", y = "y", shape = "kind")
    green <- colours[["turn"]]
    list(
      ggplot2::geom_pointrange(place, layers$turns, colour = green, fill = green),
      ggplot2::scale_shape_manual(NULL, values = c(peak = 24, valley = 25))
    )
  }
  ggplot2::ggplot() +
    ggplot2::geom_point(mapping(x = "x", y = "y"), layers$points, colour = colours[["data"]]) +
    ggplot2::geom_line(mapping(x = "x", y = "fit", group = "piece"), layers$curve) +
    c(strips, turns, gg_axes(fit, response_label(fit)))
}

gg_axes <- function(fit, y) {
  scale <- if (fit$axis$kind == "duration") ggplot2::scale_x_continuous()
  list(ggplot2::labs(x = fit$curve_name, y = y), scale)
}
