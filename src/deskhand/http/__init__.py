"""What the server and the channels both need in order to answer HTTP requests."""
