"""Make a history that goes the same way through the code and holds none of the user's values.

`walk` visits every value of a history, and `draft` gives each a pseudonym. `trial` replays the draft and
records afresh what the code then sends. If the draft takes another path, `search` finds the values at fault
and tries `substitutes` for them. `guard` looks for the original's values in what the code sent and in the
finished file. None of these runs workflow code: `trial` is given a judge, which `job` makes from the runner's
engine.

This package is sent to the runner, so it imports only the standard library, the SDK and the runner's modules.
"""
