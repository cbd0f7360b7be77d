- partition: sim
  default: true
  pools:
    - hpc7a.96xlarge
    - hpc7a.12xlarge
    - {instance_type: r7a.16xlarge, max_nodes: 1, boot_timeout: 20m0.5s}
    - {instance_type: r7a.medium, max_nodes: 200}
    - {name: r7a, instance_type: r7a.medium}
    - c5.xlarge
- partition: Place_Route
  exclusive: true
  smt: false
  pools: [r7i.large, c7g.large]
