set.seed(3)
arms <- data.frame(x = runif(600), z = rnorm(600), dose = rep(c(5L, 10L), 300), late = 1:600 > 300)
arms$y <- 2 * exp(-20 * (arms$x - 0.3 - arms$dose / 50)^2) + arms$z + rnorm(600, 0, 0.3)

test_that("groups are tested and their difference is estimated, also after saving", {
  path <- tempfile()
  saveRDS(compare_curves(y ~ x + z, arms, by = dose), path)
  comparison <- readRDS(path)
  expect_lt(max(tidy(comparison, "test")$p.value), 0.001)
  expect_identical(tidy(comparison)$dose, c(5L, 10L))
  expect_equal(modality(comparison)[["10"]]$n_peaks, 1)
  expect_null(unclass(comparison)$distances)

  gap <- difference(comparison, 10, 5)
  expect_equal(unique(tidy(gap)$sign), c(-1, 1))
  python <- "compare_curves('y ~ x + z', data, by='dose').difference(10, 5).curve([0.3, 0.6])"
  expect_equal(numbers(curve_band(gap, c(0.3, 0.6))), from_python(arms, python))
  expect_equal(monotonicity(gap, c(0.3, 0.6))$verdict, "increasing")
  shift <- peak_shift(gap)
  expect_true(shift$lower < 0.1 && 0.1 < shift$upper)
  expect_error(peak_shift(gap, "valley"), "No valley")
  expect_output(print(summary(gap)), "dose 10 against dose 5")
  expect_error(difference(comparison, 10, 7), "5, 10")
  expect_draws(comparison)
  expect_draws(gap)
})

test_that("several columns of labels are crossed, not added", {
  crossed <- compare_curves(y ~ x + z, arms, by = ~ dose + late)
  expect_equal(names(crossed$fits), c("5, FALSE", "5, TRUE", "10, FALSE", "10, TRUE"))
  grid <- transform(arms, a = rep(1:5, 120), b = rep(1:6, each = 100))
  expect_output(print(summary(ph_regression(y ~ x + z, grid, groups = ~ a + b))), "30 clusters")
  expect_length(ph_regression(y ~ x + z, grid, absorb = ~ a:b)$absorbed[[1]], 30)
  expect_error(ph_regression(y ~ x, grid, weights = ~ a + b), "one column")
})

test_that("groups that do not overlap are fitted, but not compared", {
  apart <- compare_curves(y ~ x + z, transform(arms, x = x + 2 * late), by = late)
  expect_error(tidy(apart, "test"), "overlap too little")
  expect_output(print(summary(apart)), "not compared")
})

test_that("no group is left out of a plot", {
  many <- compare_curves(y ~ x, transform(arms, site = rep(1:30, 20)), by = site)
  lines <- ggplot2::ggplot_build(ggplot2::autoplot(many))$data[[1]]
  expect_gte(length(unique(lines$group)), 30)
})

test_that("every kind of outcome has Python's difference", {
  lung <- survival::lung[c("time", "status", "age", "sex")]
  lung$died <- lung$status - 1
  cases <- list(
    c("Surv(time, died) ~ age", "gaussian"), c("died ~ age", "binomial"), c("time ~ age", "poisson")
  )
  for (case in cases) {
    formula <- stats::as.formula(sub("Surv", "survival::Surv", case[1]))
    gap <- difference(compare_curves(formula, lung, sex, family = case[2]), 1, 2)
    code <- "compare_curves('%s', data, by='sex', family='%s').difference(1, 2).curve([55, 70])"
    expected <- from_python(lung, sprintf(code, case[1], case[2]))
    expect_equal(numbers(curve_band(gap, c(55, 70))), expected, tolerance = 1e-6)
  }
})

test_that("a comparison's fitted values and residuals line up with its rows", {
  comparison <- compare_curves(Ozone ~ Temp + Wind, airquality, Day > 15, na.action = na.exclude)
  expect_equal(unname(fitted(comparison) + residuals(comparison)), airquality$Ozone)
  expect_equal(coef(comparison)[["TRUE"]], coef(comparison$fits[["TRUE"]]))
})
