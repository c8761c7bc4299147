"""What should be judged next, what the unjudged pairs probably are, and whether a pool is fair."""
