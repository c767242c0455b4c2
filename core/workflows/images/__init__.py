"""The steps of the commands, for runs on images."""
