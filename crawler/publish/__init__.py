"""From the audit to files in a web root: sections, the collapse guard, the journalled swap, IndexNow."""
