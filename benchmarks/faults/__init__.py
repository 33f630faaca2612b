"""Mixed load on two replicas while they and their database fail, then a check of the history."""
