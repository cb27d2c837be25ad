"""TLS, HTTP and WebSocket. Nothing here knows of Kubernetes."""
