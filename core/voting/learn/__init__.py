"""How a voting network's tables are learned."""
