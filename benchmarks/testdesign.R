# Rscript testdesign.R FOLDER SOLVER EXAMINEES CAP prints CPU milliseconds for each item given.
suppressMessages(library(TestDesign))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
examinees <- as.integer(arguments[3])
cap <- as.numeric(arguments[4])

pool <- loadItemPool(path("items.csv"))
attributes <- loadItemAttrib(path("attributes.csv"), pool)
testlets <- if (file.exists(path("testlets.csv"))) loadStAttrib(path("testlets.csv"), attributes)
rules <- loadConstraints(path("rules.csv"), pool, attributes, testlets)
exposure <- if (cap < 1) list(max_exposure_rate = rep(cap, 7)) else list(method = "NONE")
config <- createShadowTestConfig(MIP = list(solver = arguments[2]), exposure_control = exposure)

# The result is assigned, because printing it can double the time.
run <- function(theta) capture.output(kept <- Shadow(config, rules, theta, force_solver = TRUE))
set.seed(1)
warm <- run(0)
time <- system.time(timed <- run(rnorm(examinees)))
cat(1000 * (time[["user.self"]] + time[["sys.self"]]) / (examinees * rules@test_length), "\n")
