"""The workers that fetch and parse, the transport that reaches them, and the pace at which they are given jobs."""
