# Rscript speed.R FILE REPEATS CODE...: the median seconds of each piece of code on the table d.
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[1], colClasses = "numeric")
library(phreg)

for (code in arguments[-(1:2)]) {
  run <- function() {
    start <- Sys.time()
    suppressMessages(suppressWarnings(eval(str2lang(code), globalenv())))
    as.double(Sys.time() - start, units = "secs")
  }
  first <- if (nzchar(code)) tryCatch(run(), packageNotFoundError = function(error) NaN) else NaN
  again <- !is.nan(first) && first < 20 # by then, warming up is a small part
  cat(if (again) median(replicate(as.integer(arguments[2]), run())) else first, "")
}
