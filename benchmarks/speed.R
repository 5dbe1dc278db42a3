# Rscript speed.R FILE: the seconds that each line of code on standard input takes on the table d.
d <- read.csv(commandArgs(TRUE)[1], colClasses = "numeric")
library(phreg)

seconds <- function(code) {
  start <- Sys.time()
  suppressMessages(suppressWarnings(eval(str2lang(code), globalenv())))
  as.double(Sys.time() - start, units = "secs")
}

input <- file("stdin", "r")
while (length(code <- readLines(input, 1))) {
  cat(tryCatch(seconds(code), packageNotFoundError = function(error) NaN), "\n")
  flush(stdout())
}
