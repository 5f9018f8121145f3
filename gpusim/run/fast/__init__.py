"""Fast mode: the same chip model, run on as little of each kernel as gives a good estimate."""
