# Fits refund::pfr to every *.bin file in a folder; refund.py writes and reads the files.
suppressMessages(library(refund))
for (file in Sys.glob(file.path(commandArgs(TRUE)[1], "*.bin"))) {
  input <- readBin(file, "double", file.size(file) / 8)
  n <- input[1]
  p <- input[2]
  grid <- input[2 + 1:p]
  y <- input[2 + p + 1:n]
  X <- matrix(input[-(1:(2 + p + n))], n, p, byrow = TRUE)
  # Riemann weights match the simulations' integral, so pfr pays no quadrature error.
  run <- function() {
    pfr(y ~ lf(X, argvals = grid, integration = "riemann", k = 30, bs = "ps"), method = "REML")
  }
  if (!exists("fit") && n <= 2000) run()  # the first call loads code
  seconds <- system.time(fit <- run(), gcFirst = FALSE)[["elapsed"]]
  at <- as.numeric(predict(fit, newdata = list(X = rbind(0, diag(p)))))
  pvalue <- summary(fit)$s.table[1, "p-value"]
  writeBin(c(seconds, pvalue, at[1], at[-1] - at[1]), sub("bin$", "out", file))
}
