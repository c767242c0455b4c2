"""The command line: options in, Rich or JSON out. No mathematics."""
