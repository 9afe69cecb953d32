"""A run's results as Parquet tables, and the one layer through which they are read.

`writing` turns an audit into tables, which never change afterwards. Every other module here reads only those, so
results can be read while the next crawl runs, and any two runs can be compared.
"""
