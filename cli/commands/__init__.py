"""A file for each command or small family. Each imports its machinery when it runs, which keeps `--help` quick."""
