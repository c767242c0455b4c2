"""Users' tables: reading, deciding what each column is, and writing."""
