"""The published tables: downloading, parsing, caching, and synthetic stand-ins."""
