"""From a design and a measure to p-values and false discovery rates."""
