# Runs Python's own front end on a CSV copy of the data, and returns the numbers it gives.
from_python <- function(data, expression) {
  path <- tempfile(fileext = ".csv")
  utils::write.csv(data, path, row.names = FALSE, na = "")
  main <- reticulate::py_run_string("import numpy, pandas, pyarrow; from phreg import *")
  main$path <- path
  reticulate::py_run_string("data = pandas.read_csv(path)")
  as.double(reticulate::py_eval(sprintf("numpy.array(%s, float).ravel('F')", expression)))
}

numbers <- function(table) as.double(as.matrix(table))

expect_draws <- function(fit, ...) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  testthat::expect_silent(plot(fit, ...))
  testthat::expect_silent(print(ggplot2::autoplot(fit, ...)))
}

hill <- local({
  set.seed(1)
  x <- runif(200, 0, 100)
  data.frame(x = x, y = -((x - 50) / 25)^2 + rnorm(200, sd = 0.4))
})
