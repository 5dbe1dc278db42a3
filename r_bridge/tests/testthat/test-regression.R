test_that("a curve has the same numbers as in Python", {
  fit <- ph_regression(accel ~ times, MASS::mcycle)
  python <- function(part) {
    from_python(MASS::mcycle, paste0("PHRegression(data.accel, data.times).fit()", part))
  }
  expect_equal(numbers(barcode(fit)), python(".barcode().to_frame()"))
  expect_equal(numbers(barcode(fit, c(5, 35), TRUE)), python(".barcode((5, 35), True).to_frame()"))
  expect_equal(numbers(tidy(convexity(fit, c(NA, 30)))), python(".convexity((None, 30)).evidence"))
  expect_equal(numbers(tidy(modality(fit))[-1]), python(".modality().to_frame().iloc[:, 1:]"))
  expect_equal(numbers(sizer(fit, derivative = 2)), python(".sizer(2).to_frame()"))
  expect_equal(unname(residuals(fit)), python(".resid"))
  expect_equal(conf_set(fit)$radius, python(".conf_set().radius"))
  expect_equal(glance(fit)$monotonicity, "non-monotone")
  expect_true(all(tidy(compare_sizer(fit, list(c(NA, 21), c(21, 30))))$agree))
  for (which in c("fit", "derivative", "barcode")) expect_draws(fit, which = which)
  expect_draws(sizer(fit, c(10, 40)))
})

test_that("factors, integer NA, weights and clusters survive the crossing", {
  fit <- ph_regression(
    log(Ozone) ~ factor(Month) + s(Temp) + I(Wind^2), airquality,
    weights = Wind, groups = Day, na.action = na.exclude, rng = 999
  )
  python <- function(part) {
    formula <- "'log(Ozone) ~ Temp + C(Month) + I(Wind**2)', data, weights='Wind', groups='Day'"
    from_python(airquality, sprintf("PHRegression.from_formula(%s).fit(rng=999)%s", formula, part))
  }
  expect_equal(numbers(tidy(fit, "coefficients")[-1]), python(".coefficients()"))
  expect_equal(numbers(tidy(fit, "derivative")), python(".derivative()"))
  expect_equal(numbers(confint(fit)), python(".conf_int()"))
  expect_equal(nobs(fit), 116)
  expect_equal(unname(is.na(fitted(fit))), is.na(airquality$Ozone))
  expect_equal(predict(fit, airquality[1, ]), fitted(fit)[1])
  expect_equal(augment(fit, airquality)$.resid, unname(residuals(fit)))
  expect_output(print(summary(fit)), "116 (37 dropped)", fixed = TRUE)
})

test_that("time orders a series as in Python, and verdicts have p-values", {
  set.seed(2)
  series <- replicate(2, as.double(arima.sim(list(ar = 0.8), 200)))
  data <- data.frame(x = series[, 1], y = series[, 2], t = 1:200)[sample(200), ]
  data$t[5] <- NA
  fit <- ph_regression(y ~ x, data, time = t)
  python <- "PHRegression.from_formula('y ~ x', data, time='t').fit().monotonicity().pvalue"
  expect_equal(monotonicity(fit)$p.value, from_python(data, python))
  expect_equal(glance(fit)[c("cov_type", "nobs")], data.frame(cov_type = "serial", nobs = 199L))
  dated <- ph_regression(y ~ x, transform(data, t = .Date(t)), time = "t")
  expect_equal(convexity(dated, c(-1, 2))$p.value, convexity(fit, c(-1, 2))$p.value)
  halves <- compare_curves(y ~ x, transform(data, late = t > 100), by = late, time = t)
  expect_equal(glance(halves$fits[[1]])$cov_type, "serial")
  expect_error(ph_regression(y ~ x, data, time = format(t)), "'time' holds text")
  expect_error(ph_regression(y ~ x, data, time = time), "no column for time")
})

test_that("subset, logical NA and scale() mean what they do in lm()", {
  data <- transform(hill, high = replace(y > -1, 3, NA))
  fit <- ph_regression(high ~ scale(x), data, subset = x > 10)
  kept <- subset(data, x > 10 & !is.na(high))
  plain <- ph_regression(as.numeric(high) ~ x, kept)
  expect_equal(fitted(fit), fitted(plain))
  expect_equal(predict(fit, kept[1:2, ]), fitted(plain)[1:2])
})

test_that("dates, times and durations come back as they went in", {
  peak <- modality(ph_regression(y ~ x, hill))$features$location
  converters <- list(
    function(x) as.Date("2020-01-01") + x,
    function(x) as.POSIXct("2020-01-01", tz = "Asia/Tokyo") + 3600 * x,
    function(x) as.difftime(x, units = "mins")
  )
  for (convert in converters) {
    data <- transform(hill, x = convert(x))
    fit <- ph_regression(y ~ x, data)
    expect_equal(tidy(fit)$location[1], convert(peak))
    expect_equal(monotonicity(fit, convert(c(50, NA)))$verdict, "decreasing")
    expect_equal(predict(fit, data), fitted(fit))
    expect_equal(ph_regression(y ~ x, data, bandwidth = fit$bandwidth)$barcode, fit$barcode)
    expect_draws(fit)
  }
})

test_that("the paper's method takes its options", {
  crash <- MASS::mcycle
  fit <- ph_regression(accel ~ times, crash, method = "paper", bandwidth = 2.5, epsilon = 0.1)
  expect_equal(barcode(fit, c(15, 25))$birth, c(12.8, -8))
  expect_draws(fit, which = "derivative")
})

test_that("groups have the same numbers as in Python", {
  data <- subset(ChickWeight, Diet != 4 | Time == 0)
  comparison <- compare_curves(weight ~ Time, data, by = Diet, groups = "Chick")
  python <- "compare_curves('weight ~ Time', data, by='Diet', groups='Chick').distances"
  expect_equal(numbers(comparison$distances), from_python(data, python))
  expect_equal(glance(comparison)$monotonicity, c(rep("increasing", 3), "not fitted"))
  expect_equal(monotonicity(comparison$fits[["2"]], c(0, 12))$verdict, "increasing")
  expect_draws(comparison)
})

test_that("errors are plain and name the cause", {
  expect_error(ph_regression(y ~ x, hill, alpha = 2), "^alpha must lie", class = "simpleError")
  expect_error(ph_regression(y ~ x, hill, bandwith = 2), "bandwith", class = "simpleError")
  expect_error(ph_regression(y ~ x^2, hill), "I(x^2)", fixed = TRUE)
  expect_error(ph_regression(Sepal.Length ~ Species, iris), "such as 'setosa'")
  expect_error(ph_regression(Sepal.Length ~ Petal.Length * Species, iris), "compare_curves")
  expect_error(ph_regression(y ~ x, hill[1, ]), "at least 8")
  expect_error(ph_regression(y ~ x + z, transform(hill, z = NA)), "'z' is missing in every row")
  expect_error(ph_regression(y ~ x + z, transform(hill, z = format(x))), "numbers as text")
  expect_error(ph_regression(weight ~ Time + (1 | Chick), ChickWeight), "groups")
  expect_error(monotonicity(ph_regression(y ~ x, hill), c(60, 40)), "reversed")
  expect_error(tidy(ph_regression(y ~ x, hill), tipe = "shape"), "tipe")
})

test_that("fitting leaves R's random numbers alone", {
  set.seed(1)
  before <- .Random.seed
  ph_regression(y ~ x, hill)
  expect_identical(.Random.seed, before)
})
