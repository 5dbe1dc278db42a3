library(testthat)
library(phreg)

test_check("phreg")
