# snakemake --profile profiles/slurm --configfile my.yaml
# Copy this folder to add your account and partitions; docs/cluster.md has an example.
executor: slurm
jobs: 50
local-cores: 2
cores: 800
retries: 2
latency-wait: 60
show-failed-logs: true
