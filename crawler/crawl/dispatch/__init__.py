"""The crawl's one way to the network: each host's queue, its pace and its health."""
