# mgcv's simultaneous band for sizes.py, on a CSV of run, x, y, truth. Each run prints one line:
# whether the band holds the truth and its mean width, at the default k = 10 and then at k = 40.
data <- read.csv(commandArgs(TRUE)[1], colClasses = "numeric")
set.seed(1)
for (run in split(data, data$run)) {
  grid <- run[round(seq(1, nrow(run), length.out = 100)), ]
  for (k in c(10, 40)) {
    fit <- mgcv::bam(y ~ s(x, bs = "cr", k = k), data = run)
    design <- predict(fit, grid, type = "lpmatrix")
    se <- sqrt(rowSums((design %*% vcov(fit)) * design))
    draws <- design %*% t(mgcv::rmvn(1000, 0 * coef(fit), vcov(fit)))
    margin <- se * quantile(apply(abs(draws / se), 2, max), 0.95)
    cat(as.integer(all(abs(design %*% coef(fit) - grid$truth) <= margin)), 2 * mean(margin), "")
  }
  cat("\n")
}
