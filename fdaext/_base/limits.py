"""Sizes past which a fit is refused at once instead of running out of time or memory."""

BASIS_SIZE = 1001
DERIVATIVE_ORDER = 6
PREDICTORS = 20
COVARIATES = 1000
TOTAL_COORDINATES = 4000
# Rows times coordinates: a leave-one-out search holds them all in memory.
LEAVE_ONE_OUT_CELLS = 100_000_000
BAND_POINTS = 100_000
# Squares of ratios of such spreads still fit in a float.
LARGEST_SPREAD = 1e60


def refuse_above(limit: float, count: float, what: str) -> None:
    if count > limit:
        raise ValueError(f"{what} is {count:,}, above the limit of {limit:,}.")
