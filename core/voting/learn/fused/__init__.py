"""Learning a network of direct votes and one layer of concepts, without autograd."""
