# Rscript speed.R FILE CODE...: the median seconds of each piece of code on the table d.
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], colClasses = "numeric")
library(phreg)

seconds <- function(code) {
  start <- Sys.time()
  suppressMessages(suppressWarnings(eval(str2lang(code), globalenv())))
  as.double(Sys.time() - start, units = "secs")
}

# All run once before any is timed, or the first would pay for growing R's heap.
codes <- arguments[-1]
firsts <- vapply(codes, function(code) {
  if (nzchar(code)) tryCatch(seconds(code), packageNotFoundError = function(error) NaN) else NaN
}, 1)

for (k in seq_along(codes)) {
  first <- firsts[[k]]
  times <- numeric()
  again <- !is.nan(first) && first < 5 # by then, warming up is a small part
  while (again && (length(times) < 3 || sum(times) < 1)) times <- c(times, seconds(codes[k]))
  cat(if (again) median(times) else first, "")
}
