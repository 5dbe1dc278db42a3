# Formulas and options mean what they do in lm(), glm() and coxph().
study <- local({
  set.seed(2)
  n <- 300
  data <- data.frame(x = runif(n), z = rnorm(n), v = runif(n, 0.2, 5), days = runif(n, 100, 2000))
  transform(data,
    y = replace(2 * c(0, z[-n]) + rnorm(n, sd = 0.3), runif(n) < 0.3, NA),
    k = gl(3, 1, n), id = gl(30, 10), year = 1996:2005, count = rpois(n, days / 365 * exp(x)),
    dead = runif(n) < 0.7
  )
})

test_that("covariates have the rows and columns of lm()", {
  lagged <- function(z) c(0, head(z, -1))
  for (terms in c("lagged(z)", "cumsum(z) + scale(v)", "z:k + z", "k * z", "I(z > 0 & v > 1)")) {
    formula <- reformulate(c("x", terms), "y")
    fit <- ph_regression(formula, study)
    theirs <- model.matrix(lm(formula, study))[, -(1:2), drop = FALSE]
    expect_equal(names(coef(fit)), colnames(theirs))
    expect_equal(c(fit$record$rows$covariates), c(theirs))
  }
})

test_that("arithmetic in an option's formula is evaluated, or refused", {
  rows <- function(...) ph_regression(count ~ x, study, ...)$record$rows
  expect_equal(c(rows(weights = ~ 1 / v)$weight), 1 / study$v)
  expect_equal(c(rows(weights = ~ v^2)$weight), study$v^2)
  expect_equal(c(rows(exposure = ~ days / 365, family = poisson)$exposure), study$days / 365)
  expect_length(unique(rows(groups = ~ id:I(year > 2000))$cluster), 60)
  expect_error(rows(groups = ~ year / 10), "inside I")
  expect_error(rows(absorb = ~ year^2), "inside I")
})

test_that("an offset may use a constant, as in predict.glm()", {
  year_length <- 365.25
  fit <- ph_regression(count ~ x, study, family = poisson, offset = log(days / year_length))
  expect_equal(predict(fit, study), fitted(fit))
  expect_equal(predict(fit, study["x"]) * study$days / year_length, fitted(fit))
  expect_error(ph_regression(dead ~ x + offset(z), study, family = binomial), "only for counts")
})

test_that("penalised terms are refused, but for pspline()", {
  skip_if_not_installed("survival")
  cox <- function(terms) {
    ph_regression(reformulate(terms, "Surv(days, dead)", env = asNamespace("survival")), study)
  }
  expect_error(cox("x + frailty.gamma(id)"), "groups")
  expect_error(cox("x + ridge(z, theta = 1)"), "Penalised")
  expect_equal(tidy(cox("pspline(x) + pspline(z)"), "curve"), tidy(cox("s(x) + s(z)"), "curve"))
  expect_equal(tidy(cox("x + pspline(z)"), "curve"), tidy(cox("x + z"), "curve"))
  expect_error(ph_regression(survival::Surv(days, factor(dead)) ~ x, study), "which label")
})

test_that("64-bit integers are numbers", {
  skip_if_not_installed("bit64")
  wide <- transform(study, year = bit64::as.integer64(year))
  fit <- ph_regression(count ~ x + year, wide)
  expect_equal(coef(fit), coef(ph_regression(count ~ x + year, study)))
  expect_equal(predict(fit, wide), fitted(fit))
})

test_that("groups share what a transform learns, and how events are coded", {
  skip_if_not_installed("survival")
  centred <- compare_curves(count ~ scale(x), study, by = k)
  expect_equal(c(centred$fits[[2]]$record$rows$x), scale(study$x)[study$k == 2])
  coded <- transform(study, status = 1 + (dead & k != 3))
  notes <- tidy(compare_curves(survival::Surv(days, status) ~ x, coded, by = k))$note
  expect_equal(grepl("no events", notes), c(FALSE, FALSE, TRUE))
})

test_that("people's weights have no scale", {
  text <- function(scale) {
    summary(ph_regression(dead ~ x, study, family = binomial, weights = scale * round(1000 * v)))
  }
  expect_equal(text(1), text(1 / sum(round(1000 * study$v))))
})

test_that("a unit under the header is quoted though its row is dropped", {
  data <- data.frame(x = c("mg", 1:20), y = c(NA, 1:20))
  expect_error(ph_regression(y ~ x, data), "such as 'mg'")
})

test_that("a missing covariate gives NA, and no warning from Python", {
  fit <- ph_regression(dead ~ x + z, study, family = binomial)
  rows <- data.frame(x = 0.5, z = c(NA, 0))
  noise <- reticulate::py_capture_output(limits <- predict(fit, rows, interval = "confidence"))
  expect_equal(trimws(noise), "")
  expect_equal(unname(is.na(limits[, "lwr"])), c(TRUE, FALSE))
})

test_that("a fit keeps only the variables that it needs", {
  make <- function() {
    large <- runif(1e6)
    power <- 2
    raised <- function(z) z^power
    extra <- seq_len(nrow(study)) %% 7
    fit <- ph_regression(count ~ x + raised(v), study)
    expect_length(coef(update(fit, . ~ . + extra)), 2)
    fit
  }
  stored <- serialize(make(), NULL)
  expect_lt(length(stored), 2e6)
  expect_equal(predict(unserialize(stored), study), fitted(unserialize(stored)))
})

test_that("workers end with the call", {
  compare_curves(count ~ x, study, by = k, n_jobs = 2)
  expect_length(reticulate::import("multiprocessing")$active_children(), 0)
})
