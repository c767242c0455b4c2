"""Making a voting network smaller."""
