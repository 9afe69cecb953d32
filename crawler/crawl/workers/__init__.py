"""The workers that fetch and parse, and the pool through which the coordinator reaches them."""
