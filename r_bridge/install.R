# Installs phreg for R from this clone: Rscript r_bridge/install.R
#
# The Python half goes into RETICULATE_PYTHON if that is set, and else into the virtual
# environment "r-phreg", which reticulate finds by itself.

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
bridge <- dirname(normalizePath(gsub("~+~", " ", script, fixed = TRUE)))

user_library <- Sys.getenv("R_LIBS_USER")
if (file.access(.libPaths()[1], 2) != 0) {
  dir.create(user_library, recursive = TRUE, showWarnings = FALSE)
  .libPaths(user_library)
}
needed <- c("generics", "reticulate", "ggplot2", "knitr", "MASS", "rmarkdown", "survival")
absent <- setdiff(needed, rownames(installed.packages()))
if (length(absent)) {
  if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1)
  install.packages(absent)
}

python <- Sys.getenv("RETICULATE_PYTHON")
if (!nzchar(python)) {
  if (!reticulate::virtualenv_exists("r-phreg")) {
    starter <- reticulate::virtualenv_starter(">=3.11")
    if (is.null(starter)) stop("phreg needs Python 3.11 or later. Install it, and run this again.")
    reticulate::virtualenv_create("r-phreg", python = starter, packages = FALSE)
  }
  python <- reticulate::virtualenv_python("r-phreg")
}
if (system2(python, c("-m", "pip", "install", "--quiet", shQuote(dirname(bridge)))) != 0) {
  stop("pip could not install phreg's Python half; its messages are above.")
}
setwd(tempdir()) # reticulate would take the clone's pyproject.toml for a Poetry project
Sys.setenv(RETICULATE_PYTHON = python)
has_pandoc <- rmarkdown::pandoc_available()
if (!has_pandoc) message("pandoc was not found, so vignette(\"phreg\") is left out.")
if (tools::Rcmd(c("build", if (!has_pandoc) "--no-build-vignettes", shQuote(bridge))) != 0) {
  stop("The R package did not build; the messages are above.")
}
install.packages(Sys.glob("phreg_*.tar.gz"), repos = NULL, type = "source")
print(phreg::ph_regression(dist ~ speed, cars))
