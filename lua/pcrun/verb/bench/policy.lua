-- What a comparison does unless told otherwise. Times are nanoseconds.

local policy = {
  ALPHA = 0.01,
  THRESHOLD = 0.001,
  DURATION = 1000000000,
  -- With `explain`, half of which is sampled.
  EXPLAINED_DURATION = 10000000000,
  -- The most that a run aiming at a precision takes.
  PRECISION_DURATION = 10000000000,
  -- With fewer rounds, ties alone could make a verdict.
  FEWEST_ROUNDS = 5,
  DEFAULT_FEWEST_ROUNDS = 10,
  MOST_ROUNDS = 10000000,
}

return policy
