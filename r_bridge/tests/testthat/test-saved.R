# The format files hold fits that were saved in that format. They must never be regenerated.
saved <- readRDS(test_path("format-1.rds"))

test_that("a curve saved in format 1 works whole", {
  fit <- saved$curve
  expect_equal(glance(fit)$monotonicity, "increasing")
  expect_equal(predict(fit, fit$model), fitted(fit))
  expect_equal(monotonicity(fit, c(-Inf, Inf))[-2], monotonicity(fit)[-2])
  expect_equal(convexity(fit, c(-Inf, Inf))[-2], convexity(fit)[-2])
  expect_equal(barcode(fit, c(-Inf, Inf)), barcode(fit))
  expect_equal(conf_set(fit)$radius, max(fit$curve$upper - fit$curve$estimate))
  expect_equal(nrow(sizer(fit)), 41^2)
  expect_output(print(summary(fit)), "Wind")
  expect_draws(fit)
})

test_that("the other fits saved in format 1 work whole", {
  expect_equal(barcode(saved$paper, c(-Inf, Inf)), barcode(saved$paper))
  first <- saved$groups$fits[[1]]
  expect_equal(modality(first, as.Date(c(NA, NA))), modality(first))
  expect_equal(tidy(saved$modes)$size, tabulate(augment(saved$modes)$.cluster))
  expected <- mean(dnorm(3, saved$kde$model[[1]], saved$kde$bandwidth))
  expect_equal(predict(saved$kde, 3), expected)
  for (fit in saved) expect_draws(fit)
})

kinds <- readRDS(test_path("format-1-kinds.rds"))

# Later releases may add fields and columns to an answer, but not change those that it had.
as_before <- function(now, before) {
  if (!is.list(before)) {
    # A region's statement was never stored, and is now worded otherwise.
    old_words <- if (is.character(before)) gsub("overall |; evidence spans [^)]*", "", before)
    return(if (identical(old_words, now)) before else now)
  }
  if (!is.null(names(before))) now <- now[names(before)]
  now[] <- Map(as_before, now, before)
  attributes(now) <- attributes(before)
  now
}

# The places of a new region's turns were not stored, but what proves them was.
as_stored <- function(answers, ends = c("lower", "upper")) {
  if (!is.null(answers$fits)) answers$fits <- lapply(answers$fits, as_stored, ends)
  if (!is.null(answers$modality)) {
    proof <- function(turns) unname(turns$features[c("kind", ends)])
    answers$modality <- lapply(answers$modality, proof)
    answers$compare_sizer$notes <- NULL
  }
  answers
}

for (kind in names(kinds)) {
  test_that(paste("format 1 gives the answers that it stored:", kind), {
    before <- as_stored(kinds[[kind]]$answers)
    fit <- kinds[[kind]]$fit
    now <- as_stored(saved_answers(fit), c("outer_lower", "outer_upper"))
    expect_equal(as_before(now, before), before)
    expect_output(print(fit), class(fit)[1])
    expect_draws(fit)
  })
}

second <- readRDS(test_path("format-2.rds"))
for (kind in names(second)) {
  test_that(paste("format 2 gives the answers that it gave:", kind), {
    fit <- second[[kind]]$fit
    before <- second[[kind]]$answers
    now <- as_before(format_2_answers(fit), before)
    # New limits come from the current method, and a comparison stored no difference.
    band <- which(names(before) %in% c("band", "change", "predicted"))
    estimates <- function(answer) if (is.matrix(answer)) answer[, 1] else answer$estimate
    if (inherits(fit, "curve_difference")) band <- 2
    expect_equal(lapply(now[band], estimates), lapply(before[band], estimates), tolerance = 1e-4)
    if (!is.null(now$change)) {
      expect_true(now$change$lower < before$change$upper && before$change$lower < now$change$upper)
    }
    expect_true(all(before$gap$lower < now$gap$estimate & now$gap$estimate < before$gap$upper))
    exact <- setdiff(seq_along(before), c(band, which(names(before) == "gap")))
    expect_equal(now[exact], before[exact], tolerance = 1e-4)
    expect_draws(fit)
  })
}

third <- readRDS(test_path("format-3.rds"))
for (kind in names(third)) {
  test_that(paste("format 3 gives the answers that it stored:", kind), {
    before <- third[[kind]]$answers
    expect_equal(as_before(format_3_answers(third[[kind]]$fit), before), before, tolerance = 1e-6)
    expect_draws(third[[kind]]$fit)
  })
}

test_that("what format 1 did not store comes from its cells", {
  expect_gt(monotonicity(kinds$flat$fit)$p.value, 0.05)
  expect_gt(convexity(kinds$flat$fit, c(10, 90))$p.value, 0.05)
  for (kind in c("plain", "covariates", "weights", "clusters", "serial", "copies", "bandwidth")) {
    fit <- kinds[[kind]]$fit
    limits <- predict(fit, interval = "confidence")
    expect_equal(limits[, "fit"], fitted(fit))
    expect_true(all(limits[, "lwr"] < limits[, "upr"], na.rm = TRUE))
    rises <- monotonicity(fit)$verdict %in% c("increasing", "non-monotone")
    expect_equal(barcode(fit, certified = TRUE)$birth[1] >= 0, rises)
  }
  new <- ph_regression(accel ~ times, MASS::mcycle)
  expect_equal(curve_band(kinds$plain$fit, 20), curve_band(new, 20), tolerance = 0.1)
  expect_equal(nrow(tidy(kinds$groups$fit, "test")), 2)
  expect_gt(curve_band(difference(kinds$groups$fit, 3, 2), 20)$estimate, 0)
})

test_that("a saved fit's answers need no choice of bandwidth, and no new fit", {
  curve <- ph_regression(y ~ x, hill, bandwidth = 9)
  groups <- compare_curves(y ~ x, transform(hill, g = 1:2), by = g)
  answers <- function() {
    list(
      change(curve, 20, 50), modality(curve, c(10, 90)), change(second$cox$fit, 3, 5),
      tidy(difference(groups, 2, 1), "curve")
    )
  }
  before <- answers()
  patch <- reticulate::import("unittest.mock")$patch
  gone <- c("default.fit.choose_bandwidth", "default.steps.prepare", "working.rows.prepare")
  on.exit(patch$stopall())
  for (name in gone) patch(paste0("phreg.regression.", name), NULL)$start()
  expect_equal(answers(), before)
})

test_that("a format 2 fit keeps the bandwidth that it chose", {
  for (own in Filter(function(own) !is.null(own$fit$record$errors), second)) {
    curve <- phreg:::current(own$fit)$record$curve
    expect_equal(curve$chosen_bandwidth, curve$bandwidth)
  }
})

test_that("an upgraded fit has the fields of a new one", {
  fields <- function(x) if (is.list(x) && length(names(x))) lapply(x[sort(names(x))], fields)
  same <- function(kind, new) {
    old <- phreg:::current(kinds[[kind]]$fit)
    expect_setequal(names(old), names(new))
    new$record[c("errors", "windows", "modes", "line", "cuts")] <- NULL
    new$record$curve$chosen_bandwidth <- old$record$curve$chosen_bandwidth <- NULL
    expect_equal(fields(old$record), fields(new$record))
  }
  same("dates", ph_regression(y ~ x, transform(hill, x = .Date(x))))
  same("weights", ph_regression(y ~ x, hill, weights = x))
  same("paper", ph_regression(dist ~ speed, cars, method = "paper"))
  same("modes", density_modes(faithful))
  same("kde", topological_kde(faithful))
})

test_that("tables and plots of old and new fits need no Python", {
  local_mocked_bindings(call_python = function(...) stop("Python was called"))
  for (fit in lapply(kinds[c("plain", "groups", "modes_2d")], `[[`, "fit")) {
    expect_equal(table_answers(phreg:::current(fit)), table_answers(fit))
    expect_draws(fit)
  }
})

test_that("a fit works in a new R process", {
  path <- tempfile(fileext = ".rds")
  fit <- ph_regression(y ~ sqrt(x), hill)
  saveRDS(fit, path)
  code <- "library(phreg); fit <- readRDS(commandArgs(TRUE)); cat(modality(fit, c(2, 10))$n_peaks)"
  rscript <- file.path(R.home("bin"), "Rscript")
  output <- system2(rscript, shQuote(c("-e", code, path)), stdout = TRUE)
  expect_equal(output, "1")
})

test_that("a fit from the future is refused", {
  fit <- saved$curve
  fit$format <- 99L
  for (use in c(monotonicity, print, summary, tidy, glance, plot, predict, coef, barcode)) {
    expect_error(use(fit), "newer phreg")
  }
})
