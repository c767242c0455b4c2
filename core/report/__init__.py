"""The HTML report: data from runs, and the page in `assets/` that draws it."""
