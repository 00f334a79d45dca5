# Rscript testdesign.R FOLDER SOLVER EXAMINEES CAP prints CPU milliseconds for each item given.
# With no examinees it prints those of one form with a target information curve.
suppressMessages(library(TestDesign))
arguments <- commandArgs(trailingOnly = TRUE)
path <- function(name) file.path(arguments[1], name)
examinees <- as.integer(arguments[3])
cap <- as.numeric(arguments[4])

pool <- loadItemPool(path("items.csv"))
attributes <- loadItemAttrib(path("attributes.csv"), pool)
testlets <- if (file.exists(path("testlets.csv"))) loadStAttrib(path("testlets.csv"), attributes)
rules <- loadConstraints(path("rules.csv"), pool, attributes, testlets)
cpu <- function(time) 1000 * (time[["user.self"]] + time[["sys.self"]])

if (examinees == 0) {
  aim <- list(
    method = "TIF", target_location = -2:2, target_value = c(4, 8, 11, 8, 4), target_weight = rep(1, 5)
  )
  config <- createStaticTestConfig(item_selection = aim, MIP = list(solver = arguments[2]))
  warm <- Static(config, rules, force_solver = TRUE)
  cat(cpu(system.time(timed <- Static(config, rules, force_solver = TRUE))), "\n")
  quit()
}

exposure <- if (cap < 1) list(max_exposure_rate = rep(cap, 7)) else list(method = "NONE")
config <- createShadowTestConfig(MIP = list(solver = arguments[2]), exposure_control = exposure)

# The result is assigned, because printing it can double the time.
run <- function(theta) capture.output(kept <- Shadow(config, rules, theta, force_solver = TRUE))
set.seed(1)
warm <- run(0)
time <- system.time(timed <- run(rnorm(examinees)))
cat(cpu(time) / (examinees * rules@test_length), "\n")
