# The response of each family, and the factors that are absorbed.

most_dummies <- 100

family_name <- function(family) {
  if (is.character(family) && length(family) == 1) {
    return(sub("^quasi", "", family))
  }
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) fail("family must be gaussian, binomial or poisson.")
  name <- sub("^quasi", "", family$family)
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!identical(unname(links[name]), family$link)) {
    fail(
      "The ", family$family, " family with the ", family$link, " link is not covered. ",
      "Use binomial or poisson as they are, or leave family out: the default holds under any link."
    )
  }
  name
}

# For a response of labels: the level that is no event, and the words that name the event.
event_of <- function(frame, family) {
  y <- frame[[1]]
  if (!is.factor(y) && !is.character(y)) {
    return(NULL)
  }
  check_labels(y, names(frame)[1])
  levels <- levels(factor(y))
  if (length(levels) == 2) {
    list(failure = levels[1], words = paste0(" == \"", levels[2], "\""))
  } else if (family == "binomial" && is.factor(y)) {
    list(failure = levels[1], words = paste0(" != \"", levels[1], "\""))
  }
}

# The response of a model frame as y, with its weights, exposure and times at risk.
outcome_of <- function(frame, family, event) {
  y <- frame[[1]]
  weights <- frame[["(weights)"]]
  outcome <- list(
    weights = if (!is.null(weights)) as_numbers(weights, "weights"), exposure = exposure_of(frame)
  )
  if (inherits(y, "Surv")) {
    if (!attr(y, "type") %in% c("right", "counting")) {
      fail("Only right censoring is covered. Write Surv(time, event) or Surv(start, stop, event).")
    }
    times <- unclass(y)
    y <- times[, ncol(times)]
    outcome$exit <- unname(times[, ncol(times) - 1])
    outcome$entry <- if (ncol(times) == 3) unname(times[, 1])
  } else if (family == "binomial" && NCOL(y) == 2) {
    if (any(y < 0)) fail("'", names(frame)[1], "' has a negative count. Check the failures.")
    outcome$weights <- unname(rowSums(y)) * if (is.null(weights)) 1 else outcome$weights
    y <- y[, 1] / rowSums(y)
  } else if (!is.null(event)) {
    y <- y != event$failure
  }
  c(list(y = as_numbers(y, names(frame)[1], "response")), outcome)
}

exposure_of <- function(frame) {
  offset <- stats::model.offset(frame)
  exposure <- frame[["(exposure)"]]
  if (inherits(exposure, "difftime")) exposure <- as.double(exposure, units = "days")
  if (!is.null(exposure)) exposure <- as_numbers(exposure, "exposure")
  if (is.null(offset)) exposure else exp(offset) * if (is.null(exposure)) 1 else exposure
}

# The factors of too many levels for dummies, unless they interact.
many_levels <- function(frame) {
  factors <- attr(attr(frame, "terms"), "factors")
  alone <- rowSums(factors > 0) == 1 & rowSums(factors[, colSums(factors > 0) == 1, drop = FALSE])
  large <- function(x) (is.factor(x) || is.character(x)) && length(unique(x)) > most_dummies
  alone[attr(attr(frame, "terms"), "curve")] <- FALSE
  names(Filter(large, frame[which(alone)]))
}

# The labels of each absorbed factor in a model frame.
absorbed_labels <- function(frame, large = many_levels(frame)) {
  given <- as.list(frame[startsWith(names(frame), "(absorb:")])
  names(given) <- sub("^\\(absorb:(.*)\\)$", "\\1", names(given))
  lapply(c(given, frame[large]), as.character)
}

# Positions among the fitted levels, with 0 for a missing label.
level_codes <- function(labels, levels, name) {
  if (is.null(labels)) {
    return(NULL)
  }
  codes <- match(labels, levels, 0)
  if (any(unseen <- codes == 0 & !is.na(labels))) {
    fail(
      "'", name, "' has the level '", labels[unseen][1], "', which the fit has not seen. ",
      "Predict only for fitted levels, or leave the column out."
    )
  }
  as.double(codes)
}
