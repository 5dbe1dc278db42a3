# Runs an R peer for race.py on a CSV of run, x, y.
#   Rscript peers.R FILE signs SMOOTH        for each run, mgcv's significant slopes, "|" and bends
#   Rscript peers.R FILE time CALL REPEATS   median seconds and peak megabytes; NA if not installed
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = "numeric")

band_signs <- function(fit, design) {
  estimate <- drop(design %*% coef(fit))
  se <- sqrt(rowSums((design %*% vcov(fit)) * design))
  draws <- design %*% t(mgcv::rmvn(2000, 0 * coef(fit), vcov(fit)))
  critical <- quantile(Reduce(pmax, asplit(abs(draws / se), 1)), 0.95)
  sign(estimate) * (abs(estimate) > critical * se)
}

mgcv_signs <- function(run, smooth) {
  fit <- mgcv::gam(reformulate(smooth, "y"), data = run, method = "REML")
  step <- diff(range(run$x)) / 1000
  grid <- seq(min(run$x) + step, max(run$x) - step, length.out = 100)
  at <- lapply(-1:1, function(k) predict(fit, data.frame(x = grid + k * step), type = "lpmatrix"))
  c(band_signs(fit, at[[3]] - at[[1]]), "|", band_signs(fit, at[[3]] - 2 * at[[2]] + at[[1]]))
}

if (arguments[2] == "signs") {
  set.seed(1)
  for (run in split(data, data$run)) cat(mgcv_signs(run, arguments[3]), "\n")
} else if (!requireNamespace(sub("::.*", "", arguments[3]), quietly = TRUE)) {
  cat("nan nan")
} else {
  call <- str2lang(arguments[3])
  eval(call)
  seconds <- replicate(as.integer(arguments[4]), {
    start <- Sys.time()
    eval(call)
    as.double(Sys.time() - start, units = "secs")
  })
  peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
  cat(median(seconds), as.numeric(gsub("\\D", "", peak)) / 1024)
}
