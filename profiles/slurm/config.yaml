# snakemake --profile profiles/slurm --configfile my.yaml
# Copy this folder to add your account and partitions; docs/cluster.md has an example.
executor: slurm
jobs: 50
local-cores: 2
cores: 800
retries: 2
latency-wait: 60
show-failed-logs: true
# Every rule that asks for a GPU. What you add to the first holds for them all.
set-resources:
  embed_shard: &gpu
    nodes: 1
    # slurm_partition: gpu
  encode_subjects: *gpu
  encode_passages: *gpu
  tag_shard: *gpu
  find_similar: *gpu
  build_tagger: *gpu
  label_topics: *gpu
  topic_features: *gpu
  fine_tune: *gpu
