.PHONY: demo lint test test-cluster

demo:
	snakemake --cores all

lint:
	ruff check .
	ruff format --check .
	mypy

test:
	pytest

test-cluster:
	pytest -m cluster
