"""Features built from the raw files of two competitions: MR and RP."""
