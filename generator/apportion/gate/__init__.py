"""One object as the API server and the webhooks judge it."""
