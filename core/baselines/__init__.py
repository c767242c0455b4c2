"""The models that voting networks are compared with. All read the same encoded rows."""
