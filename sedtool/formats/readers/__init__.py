"""Reading annotations and results, whatever wrote them."""
