# Prints ks::Hpi of each sample in a CSV whose first column numbers the samples.
samples <- read.csv(commandArgs(TRUE)[1], header = FALSE)
for (sample in split(samples[-1], samples[[1]])) cat(ks::Hpi(as.matrix(sample)), "\n")
