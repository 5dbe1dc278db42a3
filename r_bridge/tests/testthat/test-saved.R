# The format files hold fits that were saved in that format. They must never be regenerated.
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

kinds <- readRDS(test_path("format-1-kinds.rds"))

# Later releases may add fields and columns to an answer, but not change those that it had.
as_before <- function(now, before) {
  if (!is.list(before)) {
    return(now)
  }
  if (!is.null(names(before))) now <- now[names(before)]
  now[] <- Map(as_before, now, before)
  attributes(now) <- attributes(before)
  now
}

for (kind in names(kinds)) {
  test_that(paste("format 1 gives the answers that it gave:", kind), {
    before <- kinds[[kind]]$answers
    fit <- kinds[[kind]]$fit
    expect_equal(as_before(saved_answers(fit), before), before)
    expect_output(print(fit), class(fit)[1])
    expect_draws(fit)
  })
}

second <- readRDS(test_path("format-2.rds"))
for (kind in names(second)) {
  test_that(paste("format 2 gives the answers that it gave:", kind), {
    fit <- second[[kind]]$fit
    before <- second[[kind]]$answers
    expect_equal(as_before(format_2_answers(fit), before), before, tolerance = 1e-4)
    expect_draws(fit)
  })
}

test_that("what format 1 cannot supply asks for a refit", {
  flat <- kinds$flat$fit
  expect_error(monotonicity(flat)$p.value, "Refit")
  expect_error(convexity(flat, c(10, 90))$p.value, "Refit")
  plain <- kinds$plain$fit
  expect_lt(monotonicity(plain)$p.value, 0.001)
  for (size in c(curve_band, inflections)) expect_error(size(plain), "Refit")
  expect_error(barcode(plain, certified = TRUE), "Refit")
  expect_error(predict(plain, se.fit = TRUE), "Refit")
})

test_that("an upgraded fit has the fields of a new one", {
  fields <- function(x) if (is.list(x) && length(names(x))) lapply(x[sort(names(x))], fields)
  same <- function(kind, new) {
    old <- phreg:::current(kinds[[kind]]$fit)
    expect_setequal(names(old), names(new))
    new$record[c("errors", "windows", "modes")] <- NULL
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
