test_that("modes have the same numbers as in Python", {
  data <- faithful
  data$waiting[2] <- NA
  fit <- density_modes(~ eruptions + waiting, data)
  expect_equal(numbers(tidy(fit)[-1]), from_python(data, "DensityModes(data).fit().to_frame()"))
  labels <- from_python(data, "DensityModes(data).fit().labels") + 1
  expect_equal(as.double(augment(fit, data)$.cluster), replace(labels, 2, NA))
  expect_equal(glance(fit)$n_modes, 2)
  expect_output(print(summary(fit)), "\n2  ")
  expect_equal(tidy(density_modes(data)), tidy(fit))
  expect_draws(fit)
  expect_draws(density_modes(faithful$waiting, method = "paper", bins = 30))
  expect_draws(density_modes(iris[1:3]))
  expect_error(density_modes(iris), "such as 'setosa'")
})

test_that("the density estimate has the same numbers as in Python", {
  fit <- topological_kde(faithful)
  python <- function(part) from_python(faithful, paste0("TopologicalKDE(data).fit()", part))
  expect_equal(numbers(fit$bandwidth_matrix), python(".bandwidth_matrix"))
  expect_equal(predict(fit, faithful[1, 2:1]), python(".pdf(data[:1])"))
  expect_equal(augment(fit)$.density, python(".pdf(data)"))
  expect_equal(compare_bandwidths(fit)$bandwidth, python(".compare()['bandwidth']"))
  expect_false(any(barcode(fit, dimension = 1)$significant))
  expect_draws(fit)
  expect_draws(topological_kde(~ log(waiting), faithful, method = "paper", steps = 5))
})

test_that("weights, counts, bounds and periods reach the fit", {
  set.seed(1)
  table <- data.frame(v = 1:12, n = c(5, 40, 90, 40, 5, 2, 2, 9, 50, 99, 30, 0))
  rows <- data.frame(v = rep(table$v, table$n))
  expect_equal(tidy(density_modes(~v, table, counts = n)), tidy(density_modes(rows)))
  v <- c(rnorm(500), rnorm(500, 8))
  expect_equal(tidy(density_modes(v, weights = ifelse(v < 4, 3, 1)))$share, c(0.75, 0.25))
  angles <- rnorm(300, 0, 20) %% 360
  expect_equal(density_modes(angles, period = 360)$n_modes, 1)
  expect_draws(topological_kde(angles, period = 360))
  both <- data.frame(a = angles, b = 5 + rexp(300))
  kde <- topological_kde(both, period = c(a = 360), bounds = list(b = c(5, NA)))
  density <- predict(kde, cbind(b = c(6, 6, 4), a = c(-5, 355, 0)))
  expect_equal(density, c(1, 1, 0) * density[1])
  expect_gt(density[1], 0)
  expect_error(density_modes(both$b, bounds = c(6, Inf)), "beyond its bounds")
})

test_that("dates stay dates", {
  days <- as.Date("2020-06-01") + round(c(rnorm(200, 0, 5), rnorm(100, 90, 5)))
  kde <- topological_kde(days)
  expect_s3_class(tidy(kde)$lower, "Date")
  expect_equal(months(tidy(density_modes(days))$x + 10), months(as.Date("2020-06-15") + c(0, 90)))
  expect_equal(units(kde$bandwidth), "days")
  expect_equal(sum(predict(kde, min(days) + -50:250)), 1, tolerance = 1e-3)
  expect_draws(kde)
})

test_that("a cut parts the labels, and is a date if the column is", {
  days <- as.Date("2020-01-01") + faithful$waiting
  fit <- density_modes(days)
  cut <- cuts(fit)
  expect_true(cut$lower < cut$location && cut$location < cut$upper)
  expect_equal(sum(table(days > cut$location, fit$labels) > 0), 2)
  expect_error(cuts(density_modes(faithful)), "one column")
})

test_that("a density's SiZer map is feature's own, with no rpy2", {
  suppressWarnings(skip_if_not_installed("feature")) # it looks for a display
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  map <- sizer(density_modes(faithful$eruptions))
  expect_equal(unique(map$h), feature::SiZer(faithful$eruptions)$bw)
  expect_false(reticulate::py_eval("'rpy2' in __import__('sys').modules"))
})
