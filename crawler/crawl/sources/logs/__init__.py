"""The requests of Googlebot and Bingbot in a server's access logs.

Of a person's request only the day is used, and no client address ever leaves this package.
"""
