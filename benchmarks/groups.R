# mgcv's test of two groups for groups.py, on a CSV of run, g, x, y. Each run prints whether the
# simultaneous band for the difference of s(x, by = g) leaves zero anywhere.
data <- transform(read.csv(commandArgs(TRUE)[1]), g = factor(g))
set.seed(1)
for (run in split(data, data$run)) {
  fit <- mgcv::bam(y ~ g + s(x, by = g, bs = "cr"), data = run)
  x <- seq(min(run$x), max(run$x), length.out = 100)
  at <- function(g) predict(fit, data.frame(x = x, g = factor(g, 0:1)), type = "lpmatrix")
  design <- at(1) - at(0)
  se <- sqrt(rowSums((design %*% vcov(fit)) * design))
  draws <- design %*% t(mgcv::rmvn(500, 0 * coef(fit), vcov(fit)))
  critical <- quantile(apply(abs(draws / se), 2, max), 0.95)
  cat(as.integer(any(abs(design %*% coef(fit)) > critical * se)), "\n")
}
