"""The frozen records that stages pass on. Those in the store are part of its format: add fields with defaults."""
