"""`python -m voten.cli`, which is how torchrun starts voten."""

from .main import main

main()
