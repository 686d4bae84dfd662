"""One EM, and the families of components that it fits."""
