# Rscript speed.R FILE CODE...: the median seconds of each piece of code on the table d.
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], colClasses = "numeric")
library(phreg)

for (code in arguments[-1]) {
  run <- function() {
    start <- Sys.time()
    suppressMessages(suppressWarnings(eval(str2lang(code), globalenv())))
    as.double(Sys.time() - start, units = "secs")
  }
  first <- if (nzchar(code)) tryCatch(run(), packageNotFoundError = function(error) NaN) else NaN
  times <- numeric()
  again <- !is.nan(first) && first < 5 # by then, warming up is a small part
  while (again && (length(times) < 3 || sum(times) < 1)) times <- c(times, run())
  cat(if (again) median(times) else first, "")
}
