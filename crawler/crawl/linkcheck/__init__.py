"""After the pages: checking the images, scripts and other files that they load, and their links to other sites."""
