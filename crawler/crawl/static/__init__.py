"""For --folder: how static hosts serve a build, and the rule files that change that."""
