"""Item vectors, and the centroids of lists of them."""

from recaudit.vectors.centroid import centroids
from recaudit.vectors.fitting import fit_vectors

__all__ = ["centroids", "fit_vectors"]
