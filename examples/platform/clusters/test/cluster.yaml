# For every team on this cluster.
environment: test
role: edit
