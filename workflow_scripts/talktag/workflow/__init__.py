"""What is needed to build the DAG. Nothing here imports a heavy library."""
