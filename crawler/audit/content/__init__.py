"""The content rule: which listable pages no owner would submit, judged by what each page has of its own."""
