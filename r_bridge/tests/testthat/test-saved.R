# format-1.rds holds fits that were saved in format 1. It must never be regenerated.
saved <- readRDS(test_path("format-1.rds"))

test_that("a curve saved in format 1 works whole", {
  fit <- saved$curve
  expect_equal(glance(fit)$monotonicity, "increasing")
  expect_equal(predict(fit, fit$model), fitted(fit))
  expect_equal(monotonicity(fit, c(-Inf, Inf)), monotonicity(fit))
  expect_equal(convexity(fit, c(-Inf, Inf)), convexity(fit))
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
  expect_error(monotonicity(fit, c(60, 90)), "newer phreg")
})
