"""`sitechart open`: the views of `crawler.ui`, served to the local browser from the tables of the latest run."""
