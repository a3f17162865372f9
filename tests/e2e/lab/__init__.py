"""A throwaway cluster of real programs on loopback: API server, Kueue and Argo CD."""
