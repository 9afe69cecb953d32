"""`sitechart open`: the views of `crawler.views`, served to the local browser from the tables of the latest run."""
