# Times opera's MLpol, with its C++ kernel, on the series in a file. peers.py calls this.
#
# Usage: Rscript opera.R FILE SERIES ROUNDS MODELS REPEATS [kernel]
# FILE holds doubles: for each series its actuals, and then each model's forecasts.
# Prints the least CPU time of a pass over all series, in seconds. With `kernel`, only the C++
# loop is timed, on matrices that are made beforehand.

suppressMessages(library(opera))
args <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(args[2:5])
series <- sizes[1]
rounds <- sizes[2]
models <- sizes[3]

file <- file(args[1], "rb")
tables <- lapply(seq_len(series), function(i) {
  list(
    y = readBin(file, "double", rounds),
    experts = matrix(readBin(file, "double", rounds * models), rounds, models)
  )
})
close(file)

whole <- function(table) {
  mixture(table$y, table$experts, model = "MLpol", loss.type = "square", use_cpp = TRUE)
}
awake <- matrix(1, rounds, models)
rates <- matrix(exp(700), rounds + 1, models)
weights <- matrix(0, rounds, models)
kernel <- function(table) {
  opera:::computeMLPolEigen(
    awake, rates, table$experts, weights, table$y, numeric(rounds), numeric(models),
    numeric(models), 0, "square", 0, TRUE,
    quiet = TRUE
  )
}
timed <- if (identical(args[6], "kernel")) kernel else whole
pass <- function() for (table in tables) timed(table)
times <- replicate(sizes[4], sum(system.time(pass())[c("user.self", "sys.self")]))
cat(min(times), "\n")
