# Maps aesthetics to columns by name, so that R CMD check sees no undefined variables.
mapping <- function(...) do.call(ggplot2::aes, lapply(list(...), as.name))

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.ph_regression <- function(object, # nolint: object_name_linter.
                                   which = c("fit", "derivative", "barcode"), ...,
                                   reference = NULL, scale = "link", points = TRUE, shape = NULL) {
  no_dots(...)
  panels <- curve_panels(current(object), reference, scale, points, shape)
  gg_panels(panels[match.arg(panel_names(which), names(panels))])
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.curve_comparison <- function(object, ...) { # nolint: object_name_linter.
  no_dots(...)
  object <- current(object)
  if (!object$shared_axes) {
    return(gg_panels(object$panels[1]))
  }
  gg_panels(object$panels) + ggplot2::facet_wrap("panel") + ggplot2::labs(subtitle = NULL)
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.curve_difference <- function(object, ...) { # nolint: object_name_linter.
  no_dots(...)
  gg_panels(current(object)$panels)
}

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.curve_screen <- autoplot.curve_difference # nolint: object_name_linter.

#' @rdname plot.ph_regression
#' @exportS3Method ggplot2::autoplot
autoplot.phreg_density <- function(object, which = 1, ...) { # nolint: object_name_linter.
  no_dots(...)
  panels <- current(object)$panels
  if (length(which) != 1 || !which %in% seq_along(panels)) {
    fail("which must be the number of one of plot()'s panels: ", toString(seq_along(panels)), ".")
  }
  gg_panels(panels[which])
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

# What geom_smooth(method = ph_regression) draws: the curve inside its simultaneous band.
#' @exportS3Method ggplot2::predictdf
predictdf.ph_regression <- function(model, xseq, se, level) { # nolint: object_name_linter.
  rows <- data.frame(x = xseq)
  rows$y <- unname(stats::predict(model, rows))
  if (se) {
    model$record$alpha <- 1 - level
    known <- !is.na(rows$y)
    band <- curve_band(model, new_frame(model, rows)[[model$curve_name]][known])
    rows[known, c("ymin", "ymax")] <- band[c("lower", "upper")]
  }
  rows
}

# Layers that look alike share a geom, as ggplot2 is slow with many.
gg_panels <- function(panels) {
  titles <- vapply(panels, `[[`, "", "title")
  layers <- list()
  for (panel in panels) {
    for (layer in panel$layers) {
      table <- cbind(layer$table, panel = factor(panel$title, titles), label = layer$label)
      table[] <- lapply(table, function(x) if (inherits(x, "difftime")) as.double(x) else x)
      look <- paste(layer$mark, layer$colour, layer$label)
      table$piece <- NROW(layers[[look]]$table)
      layer$table <- rbind(layers[[look]]$table, table)
      layers[[look]] <- layer
    }
  }
  keys <- legend_keys(layers)
  first <- panels[[1]]
  ggplot2::ggplot() +
    lapply(unname(layers), gg_layer) +
    list(
      if (nrow(keys)) {
        ggplot2::scale_fill_manual(
          NULL,
          values = stats::setNames(keys$colour, keys$label), breaks = keys$label,
          aesthetics = c("colour", "fill")
        )
      },
      if (!first$y_ticks) {
        ggplot2::scale_y_continuous(breaks = c(first$rows$at), labels = first$rows$labels)
      },
      if (length(first$x_ticks)) {
        ggplot2::scale_x_continuous(breaks = c(first$x_ticks$at), labels = first$x_ticks$labels)
      },
      if (isTRUE(first$log_y)) ggplot2::scale_y_log10(labels = function(y) sprintf("%g", y)),
      ggplot2::coord_cartesian(c(first$x_limits), c(first$y_limits)),
      ggplot2::labs(subtitle = first$title, x = first$x_label, y = first$y_label)
    )
}

gg_layer <- function(layer) {
  geom <- function(geom, columns, ..., paint = "colour") {
    paints <- function(value) sapply(paint, function(.) value, simplify = FALSE)
    if (nzchar(layer$label)) columns <- c(columns, paints("label"))
    fixed <- if (!nzchar(layer$label)) paints(layer$colour)
    do.call(geom, c(list(do.call(mapping, as.list(columns)), layer$table, ...), fixed))
  }
  at <- c(x = "x", y = "y")
  both <- c("colour", "fill")
  box <- c(xmin = "x", xmax = "x_end", ymin = "y", ymax = "y_end")
  switch(layer$mark,
    points = geom(ggplot2::geom_point, at, size = 1),
    dots = geom(ggplot2::geom_point, at, size = 2.5),
    up = ,
    down = geom(ggplot2::geom_point, at, shape = symbol_of(layer$mark), size = 3, paint = both),
    line = geom(ggplot2::geom_path, c(at, group = "piece"), linewidth = 0.7),
    contour = geom(ggplot2::geom_path, c(at, group = "piece"), linewidth = 0.3),
    band = geom(ggplot2::geom_ribbon, c(at[1], box[3:4], group = "piece"), paint = "fill"),
    intervals = geom(ggplot2::geom_segment, c(at, xend = "x_end", yend = "y")),
    tiles = ,
    boxes = geom(ggplot2::geom_rect, box, paint = both),
    level = geom(ggplot2::geom_hline, c(yintercept = "y"), linetype = 2),
    place = geom(ggplot2::geom_vline, c(xintercept = "x"), linetype = 2)
  )
}
