"""Images, published or a user's own."""
