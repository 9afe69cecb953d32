"""From stored facts to a verdict on every URL, with no requests."""
