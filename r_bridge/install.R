# Installs phreg for R from this clone: Rscript r_bridge/install.R
#
# If RETICULATE_PYTHON is set, that Python gets phreg and all that it needs too.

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
pip <- c("-m", "pip", "install", "--quiet", shQuote(dirname(bridge)))
if (!python %in% c("", "managed") && system2(python, pip) != 0) stop("pip failed; its messages are above.")
setwd(tempdir()) # reticulate would take the clone's pyproject.toml for a Poetry project
has_pandoc <- rmarkdown::pandoc_available()
if (!has_pandoc) message("pandoc was not found, so vignette(\"phreg\") is left out.")
if (tools::Rcmd(c("build", if (!has_pandoc) "--no-build-vignettes", shQuote(bridge))) != 0) {
  stop("The R package did not build; the messages are above.")
}
install.packages(Sys.glob("phreg_*.tar.gz"), repos = NULL, type = "source")
print(phreg::ph_regression(dist ~ speed, cars))
