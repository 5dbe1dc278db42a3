set.seed(2)
wave <- data.frame(x = runif(600, 0, 6), z = rnorm(600), site = sample(letters[1:6], 600, TRUE))
wave$y <- sin(wave$x) + wave$z + rnorm(600, 0, 0.2)
wave$ill <- rbinom(600, 1, plogis(sin(wave$x) + wave$z))

test_that("sizes hold the truth, also after saving", {
  path <- tempfile()
  saveRDS(ph_regression(y ~ x + z, wave), path)
  fit <- readRDS(path)
  band <- curve_band(fit, 1:5, reference = 3)
  expect_true(all(band$lower <= sin(1:5) - sin(3) & sin(1:5) - sin(3) <= band$upper))
  expect_equal(curve_band(fit, tidy(fit, "curve")$x), tidy(fit, "curve"))
  fall <- change(fit, pi / 2, 3 * pi / 2)
  expect_true(fall$lower < -2 && -2 < fall$upper && fall$p.value < 0.001)
  expect_equal(tidy(fall)$estimate, fall$estimate)
  peak <- modality(fit)$features[1, ]
  expect_true(peak$outer_lower < peak$lower && peak$lower < pi / 2 && pi / 2 < peak$upper)
  expect_equal(inflections(fit)$location, pi, tolerance = 0.1)
  expect_equal(rowMeans(plateaus(fit, 0.5)), c(1, 3) * pi / 2, tolerance = 0.1)
  bend <- subset(derivative(fit, 2), x > 1 & x < 5)
  expect_true(with(bend, all(lower < -sin(x) & -sin(x) < upper) && any(lower > 0)))
  expect_equal(barcode(fit, c(-Inf, Inf), certified = TRUE), barcode(fit, certified = TRUE))
  expect_equal(sqrt(diag(vcov(fit))), c(z = tidy(fit, "coefficients")$std.error))
})

test_that("predict gives intervals and standard errors as lm does", {
  wave$x[1] <- NA
  fit <- ph_regression(y ~ x + z, wave, absorb = site, na.action = na.exclude)
  both <- predict(fit, interval = "prediction", se.fit = TRUE)
  expect_equal(both$fit[, "fit"], fitted(fit))
  inside <- both$fit[, "lwr"] < wave$y & wave$y < both$fit[, "upr"]
  expect_equal(mean(inside, na.rm = TRUE), 0.95, tolerance = 0.03)
  expect_equal(augment(fit, wave, se_fit = TRUE)$.se.fit, unname(both$se.fit))
  one <- predict(fit, data.frame(x = 2, z = 0), interval = "confidence", level = 0.99)
  expect_equal(colnames(one), c("fit", "lwr", "upr"))
  expect_true(one[2] < sin(2) && sin(2) < one[3])

  risk <- ph_regression(ill ~ x + z, wave, family = binomial)
  new <- data.frame(x = c(2, 99, NA), z = 0)
  odds <- predict(risk, new, "link", "confidence")
  expect_equal(plogis(odds), predict(risk, new, interval = "confidence"))
  expect_equal(unname(is.na(odds[, 2])), c(FALSE, TRUE, TRUE))
  expect_error(predict(risk, new, interval = "prediction"), "confidence")
})

test_that("points are dates where x is, and are checked", {
  fit <- ph_regression(y ~ x + z, transform(wave, x = .Date(round(100 * x))))
  expect_equal(curve_band(fit, .Date(150))$x, .Date(150))
  expect_equal(change(fit, .Date(157), .Date(471))$estimate, -2, tolerance = 0.1)
  expect_error(change(fit, .Date(157), .Date(900)), "beyond the data")
  expect_error(plateaus(fit, 0), "positive")
})
