"""The models: their catalogue, weights, front ends and networks. The only place with torch."""
