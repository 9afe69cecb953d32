"""From the audit to files in a web root: the layout, the guard, the journalled swap, and IndexNow."""
