"""The views of a run's results, which the mailed report and the explorer share.

The views are JavaScript, in `assets`. They read their rows from a source: the explorer's server, which turns each
request into SQL, or the rows inside the mailed file. `lists` declares each list once for both.
"""
