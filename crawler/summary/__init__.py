"""What a run says of itself: summary.json, its counts and caveats, and the sentences that tell them."""
