# Surveys and imputations: from the objects of their packages to tables and columns.

# The `tables` of a call, and the columns that its `survey` adds to their model frames.
study_of <- function(data, design, call) {
  survey <- NULL
  if (inherits(data, c("survey.design", "svyrep.design", "svyimputationList"))) {
    fail("data is a survey design. Pass it as design =.")
  }
  if (!is.null(design)) {
    call_python("check_beside_survey", options = as.list(names(call)))
    designs <- if (inherits(design, "svyimputationList")) design$designs else list(design)
    columns <- lapply(designs, survey_columns)
    if (length(unique(columns)) > 1) {
      fail("The imputed designs differ in their rows. Choose the rows with subset = instead.")
    }
    survey <- columns[[1]]
    own <- lapply(designs, `[[`, "variables")
    if (is.null(data)) data <- if (length(own) > 1) own else own[[1]]
  }
  tables <- tables_of(data)
  if (length(survey) && NROW(tables[[1]]) != length(survey$weights)) {
    fail(
      "data has ", NROW(tables[[1]]), " rows, and the design has ", length(survey$weights),
      ". Pass the design's own rows, and choose among them with subset =."
    )
  }
  list(tables = tables, survey = survey)
}

survey_columns <- function(design) {
  if (inherits(design, "svyrep.design")) {
    fail("Replicate designs are not covered. Pass a svydesign() with the strata and PSUs.")
  }
  if (!inherits(design, "survey.design2") || !isFALSE(design$pps)) {
    fail("design must come from survey::svydesign(). Two-phase and pps designs are not covered.")
  }
  if (!is.null(design$postStrata)) {
    fail(
      "Calibrated, raked and post-stratified designs are not covered. Pass their weights() to a ",
      "new svydesign(), which leaves out only what calibration gains in precision."
    )
  }
  if (anyNA(design$prob)) fail("The design has missing weights. Give 0 to rows not sampled.")
  number <- function(labels) as.double(match(labels, unique(labels)))
  stratum <- number(design$strata[[1]])
  list(
    weights = unname(1 / design$prob),
    groups = number(stratum * length(stratum) + number(design$cluster[[1]])),
    stratum = stratum,
    n_psu = as.double(design$fpc$sampsize[, 1])
  )
}

tables_of <- function(data) {
  if (inherits(data, "mids") && requireNamespace("mice")) data <- mice::complete(data, "all")
  if (inherits(data, "imputationList")) data <- data$imputations
  is_imputed <- is.list(data) && !is.data.frame(data) && all(vapply(data, is.data.frame, NA))
  if (!is_imputed) {
    return(list(as_data(data)))
  }
  call_python("check_tables", n_tables = length(data))
  first <- data[[1]]
  for (k in seq_along(data)) {
    odd <- c(setdiff(names(first), names(data[[k]])), setdiff(names(data[[k]]), names(first)))
    if (length(odd)) unlike(k, paste0("differs from the first in the column '", odd[1], "'"))
    if (nrow(data[[k]]) != nrow(first)) {
      unlike(k, paste("has", nrow(data[[k]]), "rows, and the first has", nrow(first)))
    }
  }
  unname(unclass(data))
}

# As in lm(), a table or several time series may stand for a data frame.
as_data <- function(data) if (is.atomic(data) && !is.null(dim(data))) as.data.frame(data) else data

unlike <- function(number, fault) {
  call_python("check_tables", n_tables = 2, number = number, fault = fault)
}

# One for each table. Transforms such as scale() and ns() learn from the first alone.
model_frames <- function(call, terms, study) {
  first <- model_frame(call, terms, study$tables[[1]], study$survey)
  attr(terms, "predvars") <- attr(attr(first, "terms"), "predvars")
  others <- lapply(study$tables[-1], function(data) model_frame(call, terms, data, study$survey))
  c(list(first), others)
}
