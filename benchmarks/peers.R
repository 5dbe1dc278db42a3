# Runs an R peer for race.py on a CSV of run, x, y. Each run prints one line.
#   Rscript peers.R mgcv|sizer FILE      the significant signs along x: slope, "|", bend
#   Rscript peers.R gam|bam|sizer_time FILE REPEATS      seconds and peak megabytes
arguments <- commandArgs(TRUE)
if (arguments[1] == "has_sizer") {
  cat(requireNamespace("SiZer", quietly = TRUE))
  quit()
}
data <- read.csv(arguments[2], colClasses = "numeric")

band_signs <- function(fit, design) {
  estimate <- drop(design %*% coef(fit))
  se <- sqrt(rowSums((design %*% vcov(fit)) * design))
  draws <- design %*% t(mgcv::rmvn(2000, 0 * coef(fit), vcov(fit)))
  critical <- quantile(apply(abs(draws / se), 2, max), 0.95)
  sign(estimate) * (abs(estimate) > critical * se)
}

mgcv_signs <- function(run) {
  fit <- mgcv::gam(y ~ s(x), data = run, method = "REML")
  step <- diff(range(run$x)) / 1000
  grid <- seq(min(run$x) + step, max(run$x) - step, length.out = 100)
  at <- function(x) predict(fit, data.frame(x = x), type = "lpmatrix")
  slope <- band_signs(fit, at(grid + step) - at(grid - step))
  c(slope, "|", band_signs(fit, at(grid + step) - 2 * at(grid) + at(grid - step)))
}

# Every coloured cell counts, as it does for a reader of the map.
sizer_signs <- function(run) {
  signs <- function(derivative) {
    states <- SiZer::SiZer(run$x, run$y, derv = derivative)$slopes
    paste(apply(replace(states, states == 2, 0), 1, paste, collapse = " "), collapse = " ; ")
  }
  c(signs(1), "|", if (length(arguments) > 2) signs(2))
}

timed <- list(
  gam = function() mgcv::gam(y ~ s(x), data = data, method = "REML"),
  bam = function() mgcv::bam(y ~ s(x), data = data, discrete = TRUE),
  sizer_time = function() SiZer::SiZer(data$x, data$y)
)
if (arguments[1] %in% names(timed)) {
  work <- timed[[arguments[1]]]
  work()
  seconds <- replicate(as.integer(arguments[3]), system.time(work(), gcFirst = FALSE)[["elapsed"]])
  peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
  cat(median(seconds), as.numeric(gsub("\\D", "", peak)) / 1024)
} else {
  set.seed(1)
  read_signs <- if (arguments[1] == "mgcv") mgcv_signs else sizer_signs
  for (run in split(data, data$run)) cat(read_signs(run), "\n")
}
