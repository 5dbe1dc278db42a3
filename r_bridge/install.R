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
absent <- setdiff(c("generics", "reticulate"), rownames(installed.packages()))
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
install.packages(bridge, repos = NULL, type = "source")
setwd(tempdir()) # reticulate would take the clone's pyproject.toml for a Poetry project
print(phreg::ph_regression(dist ~ speed, cars))
