# Prints glm's or coxph's coefficients of age and smoker, with their standard errors.
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1])
terms <- c("age", "smoker", grep("^knot", names(data), value = TRUE))
fit <- if (arguments[2] == "cox") {
  response <- paste0("survival::Surv(", if (any(data$entry > 0)) "entry, ", "time, y)")
  survival::coxph(reformulate(terms, response), data, iter.max = 100,
                  weights = w, id = seq_along(w), robust = any(data$w != 1), timefix = FALSE)
} else {
  glm(reformulate(terms, "y"), arguments[2], data)
}
write.table(cbind(coef(fit), sqrt(diag(vcov(fit))))[c("age", "smoker"), ],
            row.names = FALSE, col.names = FALSE)
