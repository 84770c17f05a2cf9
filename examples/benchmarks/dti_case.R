# Prints refund's binomial slope for the DTI cases at every fourth point, for the tests.
suppressMessages(library(refund))
table <- read.csv(file.path(Sys.getenv("FDAEXT_DATA"), "suite", "dti_case.csv.gz"))
X <- as.matrix(table[grep("^X[0-9]", names(table))])
y <- table$y
fit <- pfr(y ~ lf(X, k = 30, bs = "ps"), family = binomial, method = "REML")
cat(round(coef(fit, n = 93, se = FALSE)$value[seq(1, 93, 4)], 2), sep = ", ")
