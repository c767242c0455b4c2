"""Finding what would make a model's results mislead. `docs/notices.md` states each rule."""
