# Rscript mirtcat.R FOLDER EXAMINEES prints CPU milliseconds for each item given.
suppressMessages(library(mirtCAT))
arguments <- commandArgs(trailingOnly = TRUE)
examinees <- as.integer(arguments[2])

covariance <- 0.8 + 0.2 * diag(3)
items <- read.csv(file.path(arguments[1], "items.csv"))[c("a1", "a2", "a3", "d")]
model <- generate.mirt_object(items, "2PL", latent_covariance = covariance)
set.seed(1)
responses <- generate_pattern(model, matrix(rnorm(3 * examinees), ncol = 3) %*% chol(covariance))
run <- function(rows) {
  mirtCAT(
    mo = model, local_pattern = responses[rows, , drop = FALSE], method = "MAP",
    criteria = "DPrule", start_item = 1, design = list(min_items = 54, max_items = 54)
  )
}
warm <- run(1:2)
time <- system.time(timed <- run(seq_len(examinees)))
cat(1000 * (time[["user.self"]] + time[["sys.self"]]) / (examinees * 54), "\n")
