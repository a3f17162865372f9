"""The rules that the API server has in code for its built-in kinds."""
