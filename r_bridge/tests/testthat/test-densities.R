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
