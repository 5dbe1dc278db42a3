set.seed(2)
d <- data.frame(x = runif(300, 1, 3), z = rnorm(300), w = rnorm(300), g = c("a", "b", "c"))
d$y <- -(d$x - 2)^2 + d$z + rnorm(300, sd = 0.2)

cases <- read.csv(test_path("formulas.csv"))
for (case in split(cases, cases$formula)) {
  test_that(paste("the rules hold for", case$formula), {
    if (nzchar(case$error)) {
      expect_error(ph_regression(case$formula, d), case$error)
    } else {
      fit <- ph_regression(case$formula, d)
      expect_equal(list(fit$curve_name, length(coef(fit))), list(case$curve, case$coefficients))
    }
  })
}

test_that("update() keeps the curve", {
  fit <- ph_regression(y ~ z + s(x), d)
  expect_equal(tidy(update(fit, . ~ .)), tidy(fit))
  expect_equal(formula(update(fit, . ~ w + .)), y ~ x + w + z, ignore_attr = TRUE)
  expect_equal(formula(update(fit, . ~ . + s(w))), y ~ s(x) + z + s(w), ignore_attr = TRUE)
  expect_equal(update(fit, y ~ z + x)$curve_name, "z")
  expect_equal(update(fit, . ~ . - z, alpha = 0.1)$alpha, 0.1)
  modes <- density_modes(~ x + z, d, na.rm = TRUE)
  expect_equal(tidy(update(modes, ~ . - z)), tidy(density_modes(~x, d)))
  groups <- update(compare_curves(y ~ z + s(x), d, g), . ~ w + .)
  expect_equal(groups$fits$a$curve_name, "x")
})

test_that("options are looked up where the formula was written", {
  formula <- local({
    keep <- d$z > 0
    size <- 1 + (d$w > 0)
    y ~ x + z
  })
  keep <- size <- TRUE
  fit <- ph_regression(formula, d, subset = keep, weights = size)
  theirs <- lm(formula, d, subset = keep, weights = size)
  expect_equal(weights(fit), weights(theirs))
})

test_that("augment() refuses other data", {
  fit <- ph_regression(y ~ log(x) + g, d, subset = z > -1)
  expect_equal(is.na(augment(fit, d)$.fitted), d$z <= -1)
  expect_equal(augment(fit, d[300:1, ])$.fitted, rev(augment(fit, d)$.fitted))
  for (other in list(transform(d, y = rev(y)), transform(d, x = x + 1), d[1:9, ], cars)) {
    expect_error(augment(fit, other), "newdata")
  }
})

test_that("lm()'s generics work, or are refused", {
  gaps <- transform(d, z = replace(z, 2, NA))
  fit <- ph_regression(y ~ x + z, gaps, na.action = na.exclude)
  for (rows in list(fitted(fit), residuals(fit), predict(fit, se.fit = TRUE)$se.fit)) {
    expect_equal(unname(which(is.na(rows))), 2)
  }
  theirs <- confint(lm(y ~ poly(x, 2) + z, gaps), "z", 0.8)
  expect_equal(c(confint(fit, level = 0.8)), c(theirs), tolerance = 0.005)
  expect_equal(c(confint(fit)), numbers(tidy(fit, "coefficients")[6:7]))
  expect_equal(tidy(fit, "coefficients", conf.level = 0.8)$conf.low, confint(fit, level = 0.8)[1])
  expect_equal(dim(model.frame(fit)), c(299, 3))
  expect_equal(family(fit)$family, "gaussian")
  for (generic in c(logLik, AIC, anova, deviance, df.residual)) {
    expect_error(generic(fit), "no likelihood")
  }
  expect_error(ph_regression(y ~ x, d, method = "REML"), "must be one of")
  expect_error(ph_regression(y ~ x, d, select = TRUE), "Unknown option")
})

test_that("a response of two labels names its event", {
  d$insured <- ifelse(d$y > 0, "Yes", "No")
  for (family in c("gaussian", "binomial")) {
    fit <- ph_regression(insured ~ x, d, family = family)
    expect_equal(fitted(fit), fitted(ph_regression(y > 0 ~ x, d, family = family)))
    expect_match(summary(fit)$text, 'insured == "Yes"')
  }
  d$insured[d$g == "c"] <- "Yes"
  expect_match(tidy(compare_curves(insured ~ x, d, g, family = binomial))$note[3], "every row")
})

test_that("an ordered factor has turns by level, and no bends", {
  d$dose <- cut(d$x, 5, c("none", "low", "mid", "high", "top"), ordered_result = TRUE)
  fit <- ph_regression(y ~ dose + z, d)
  expect_equal(modality(fit)$features$location, ordered("mid", levels(d$dose)))
  expect_equal(monotonicity(fit, c("mid", NA))$verdict, "decreasing")
  expect_match(convexity(fit)$statement, "spacing")
  expect_equal(curve_band(fit)$x, sort(unique(d$dose)))
  expect_equal(predict(fit, d), fitted(fit))
  expect_lt(change(fit, "mid", "top")$upper, 0)
  expect_equal(tidy(fit)$kind, c("peak", "rises", "falls"))
  expect_draws(fit)
  groups <- compare_curves(y ~ dose + z, d, g, subset = g != "a" | dose != "none")
  expect_equal(as.character(tidy(groups)$peak), c(NA, "mid", "mid"))
  expect_equal(as.integer(curve_band(difference(groups, "a", "b"))$x), 2:5)
})

test_that("old dates and their offsets survive", {
  days <- as.Date("1400-01-01") + round(hill$x * 2000)
  peak <- modality(ph_regression(hill$y ~ as.double(days)))$features$location
  expect_equal(as.double(modality(ph_regression(hill$y ~ days))$features$location), peak)
  times <- as.POSIXct("1850-01-01", "Europe/Amsterdam") + hill$x * 3600
  fit <- ph_regression(hill$y ~ times)
  expect_equal(unname(fitted(fit)), unname(fitted(ph_regression(y ~ x, hill))), tolerance = 1e-6)
  expect_equal(range(curve_band(fit)$x), range(times))
  expect_error(monotonicity(ph_regression(hill$y ~ days), c(1480, 1590)), "must hold dates")
})

test_that("errors name the cause, with advice for R", {
  expect_error(ph_regression(y ~ x + z, transform(d, z = paste0(round(z), "%"))), "factor\\(z\\)")
  expect_error(ph_regression(y ~ x, transform(d, x = replace(x, 9, "n/a"))), "'n/a'.*as.numeric")
  padded <- transform(d, g = replace(g, 1, "a "))
  expect_error(ph_regression(y ~ x + g, padded), "'a ' and 'a'.*trimws")
  expect_error(compare_curves(y ~ x, padded, g), "'a ' and 'a'")
  expect_error(ph_regression(y ~ x, d, groups = G), "Did you mean 'g'")
  expect_error(ph_regression(y ~ x + offset(z), d), "offset.*family='poisson'")
  expect_error(conf_set(ph_regression(y ~ x, d), "hoeffding"), "bounds=c\\(lo, hi\\)")
  expect_error(ph_regression(y ~ g + x, d), "first term is the curve")
  expect_error(ph_regression(g ~ x, d, family = binomial), "just two")
  expect_error(ph_regression(y ~ x, d, cluster = g), "Cannot use cluster.*groups")
  expect_error(ph_regression(y ~ x, d, subset = z > NA), "subset")
  expect_error(density_modes(d$x, bw = 3), "Unknown option 'bw'")
  fit <- ph_regression(y ~ x + z + g, d)
  expect_match(toString(summary(fit)$text), "Adjusted for z and g,")
  expect_error(predict(fit, transform(d, z = format(z))), "'z' holds text")
  expect_error(confint(fit, "x"), "change")
  expect_error(ph_regression(y ~ x + factor(z):factor(w), d), "limit is 500")
})

test_that("a name that looks like advice for Python stays as it is", {
  odd <- setNames(d[c("y", "x")], c("pd.to_numeric", "x"))
  expect_match(toString(summary(ph_regression(pd.to_numeric ~ x, odd))$text), "pd.to_numeric")
})

test_that("a table that was saved otherwise gives the same fit, or names the cause", {
  reread <- function(lines, ...) ph_regression(dist ~ speed, read.csv(text = lines, ...))
  halves <- transform(cars, speed = speed + 0.5)
  plain <- capture.output(write.csv(halves, row.names = FALSE))
  european <- capture.output(write.csv2(halves, row.names = FALSE))
  expect_equal(tidy(reread(append(plain, c("", ","), 9))), tidy(reread(plain)))
  expect_error(reread(european, row.names = NULL), "separator")
  expect_error(reread(european, sep = ";"), "'4,5'.*dec=")
  expect_error(reread(c("Stopping distances,", plain)), "above its header")
})

test_that("geom_smooth() draws the curve with its simultaneous band", {
  smooth <- function(...) {
    layer <- ggplot2::geom_smooth(method = ph_regression, formula = y ~ x, ...)
    ggplot2::layer_data(ggplot2::ggplot(hill, ggplot2::aes(x, y)) + layer)
  }
  band <- curve_band(ph_regression(y ~ x, hill), smooth()$x)
  expect_equal(numbers(smooth()[c("y", "ymin", "ymax")]), numbers(band[-1]))
  expect_true(all(smooth(level = 0.5)$ymax < band$upper))
})

test_that("plots take labels, show every group, and draw a comparison with SiZer", {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  fit <- ph_regression(y ~ x, hill)
  expect_silent(plot(fit, main = "A hill", xlab = "Distance"))
  expect_silent(plot(compare_sizer(fit)))
  many <- compare_curves(y ~ x, data.frame(x = 1:12, y = rnorm(576), g = rep(1:48, each = 12)), g)
  expect_equal(length(unique(ggplot2::layer_data(ggplot2::autoplot(many))$group)), 48)
  expect_equal(tidy(many)$g, 1:48)
})

test_that("autoplot() reaches each pair of a density's columns", {
  fit <- density_modes(iris[1:3])
  labels <- ggplot2::autoplot(fit, which = 3)$labels
  expect_equal(c(labels$x, labels$y), names(iris)[2:3])
  expect_error(ggplot2::autoplot(fit, which = 9), "panels: 1, 2, 3")
})

test_that("augment() keeps the dates that order the rows", {
  dated <- cbind(airquality, date = as.Date("1973-05-01") + 0:152)
  fit <- ph_regression(Temp ~ Wind, dated, time = date)
  expect_equal(augment(fit)[["(time)"]], dated$date)
  expect_equal(tidy(fit), tidy(ph_regression(Temp ~ Wind, dated, time = as.double(date))))
})

test_that("a function or lapply() can pass on the names of columns", {
  aq <- cbind(airquality, late = airquality$Day > 15)
  by_name <- function(formula, name) compare_curves(formula, aq, by = name)
  name <- "Month"
  expect_equal(names(by_name(Ozone ~ Temp, "late")$fits), c("FALSE", "TRUE"))
  passed <- lapply(list(ChickWeight), ph_regression, formula = weight ~ Time, groups = ~Chick)
  expect_equal(tidy(passed[[1]]), tidy(ph_regression(weight ~ Time, ChickWeight, groups = Chick)))
})

test_that("new rows are read as the kinds of column that were fitted", {
  aq <- transform(airquality, date = as.Date("1973-05-01") + 0:152, windy = Wind > 10)
  aq <- transform(aq, since = date - date[1], third = factor(Day %/% 11))
  fit <- ph_regression(Ozone ~ Temp + date + windy + third, aq)
  rows <- data.frame(Temp = 80, date = c("1973-07-01", "1973-08-01"), windy = 0:1, third = 1:2)
  clean <- transform(rows, date = as.Date(date), windy = windy > 0, third = factor(third))
  expect_false(anyNA(predict(fit, clean)))
  expect_equal(predict(fit, rows), predict(fit, clean))
  expect_equal(predict(fit, transform(rows, date = as.POSIXct(date, "UTC"))), predict(fit, clean))
  expect_error(predict(fit, transform(rows, third = 4)), "no fitted level '4'")
  expect_length(predict(fit, aq[0, ]), 0)
  expect_equal(dim(predict(fit, aq[0, ], interval = "confidence")), c(0, 3))
  expect_length(predict(ph_regression(Ozone ~ Temp + month.abb[Month], aq), aq[0, ]), 0)
  fit <- ph_regression(Ozone ~ Temp + since, aq)
  at <- function(...) predict(fit, data.frame(Temp = 80, since = as.difftime(...)))
  expect_equal(at(10, units = "weeks"), at(70, units = "days"))
})

test_that("augment() knows the fitted data of strata and of a screen's response", {
  fit <- ph_regression(survival::Surv(time, status) ~ age + strata(sex), survival::lung)
  expect_equal(augment(fit, survival::lung)$.resid, unname(residuals(fit, "martingale")))
  screen <- screen_curves(mtcars[c("mpg", "disp")], ~wt, mtcars)
  expect_equal(deparse(formula(screen[["mpg"]])), "mpg ~ wt")
  for (data in list(mtcars, mtcars["wt"])) {
    rows <- augment(screen[["mpg"]], data)
    expect_equal(rows$.fitted + rows$.resid, mtcars$mpg)
  }
  adjusted <- screen_curves(mtcars[c("mpg", "disp")], ~ wt + am, mtcars)
  expect_equal(tidy(update(screen, ~ . + am)), tidy(adjusted))
  expect_equal(update(fit, alpha = 0.01, evaluate = FALSE)$alpha, 0.01)
})

test_that("habits from other models work, or are told what to do", {
  expect_equal(nobs(ph_regression(DriversKilled ~ kms, Seatbelts)), 192)
  expect_error(ph_regression(low ~ lwt, MASS::birthwt, binomial), "family = binomial")
  expect_error(density_modes(~Ozone, design = airquality), "use weights")
  fit <- ph_regression(y ~ x, hill)
  expect_error(predict(fit, interval = "confidence", level = 95), "level must lie")
  expect_error(tidy(fit, effects = "fixed", parametric = TRUE), "all the imputations")
  expect_draws(fit, which = 2)
  kde <- topological_kde(~Ozone, airquality, na.action = na.exclude)
  expect_equal(unname(is.na(predict(kde))), is.na(airquality$Ozone))
  expect_equal(augment(kde, airquality)$.density, unname(predict(kde)))
  by_date <- ph_regression(y ~ I(as.Date("2000-01-01") + x), hill)
  expect_error(monotonicity(by_date, c(NA, as.Date("2000-03-01"))), "as.Date(c(NA", fixed = TRUE)
  dated <- topological_kde(as.Date("2000-01-01") + 50 * hill$x)
  expect_equal(glance(dated)$bandwidth, dated$bandwidth)
  expect_equal(compare_bandwidths(dated)$bandwidth[1], dated$bandwidth)
})
