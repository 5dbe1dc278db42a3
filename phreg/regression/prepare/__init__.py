"""From validated data to sorted rows, adjusted for the covariates."""
