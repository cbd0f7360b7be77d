# yaml-language-server: $schema=../shared/policy/policy.schema.json
#
# A workflow's rules ask for all sorts of sizes, and Slurm finds each a node:
#
#   snakemake --slurm --jobs 200 --retries 2 --default-resources slurm_partition=rules
#
# A rule that can't stand an interruption sets the resource constraint="on-demand".
partition: rules
purchase: spot-then-on-demand
# Long enough for a finished rule's successor to be submitted.
idle_timeout: 5m
max_nodes: 20
max_hourly_usd: 40
default_mem_per_cpu: 1800M
disk: {size_gib: 200}
slurm:
  DefaultTime: 2h
pools:
  - "[cmr]7a.?xlarge"
  - name: steady
    instance_type: r7a.4xlarge
    purchase: on-demand
    max_nodes: 4
  - name: gpu
    instance_type: g6.xlarge
    alternatives: [g6.2xlarge, g5.xlarge]
    max_nodes: 4
exclude: ["*.8xlarge"]
