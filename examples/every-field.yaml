# Every field, in each place where it can stand. The ids are made up.
# docs/policy-fields.md says what they mean.
- $schema: ../shared/policy/policy.schema.json
  partition: full
  default: false
  exclusive: false
  default_mem_per_cpu: 2G
  max_hourly_usd: 120
  max_monthly_usd: 30000
  startup_slo: {percentile: 95, target: 4m, window: 30m, min_starts: 5}
  slurm: {MaxTime: 2-00:00:00, AllowGroups: [dv, pd], PriorityTier: 10}

  # From here to the pools: what each pool has unless it says otherwise.
  idle_timeout: 1h30m
  boot_timeout: 12m
  wake_ahead: predicted
  drained_timeout: 4h
  unhealthy_reasons: ["NHC:*", "DCGM *"]
  max_node_age: 14d
  purchase: spot-then-on-demand
  allocation: price-capacity-optimized
  max_spot_usd: 2.5
  on_demand_after: 3
  spot_signal: USR1
  max_nodes: 20
  smt: false
  memory_headroom: 6%
  features: [licensed]
  image: ami-0123456789abcdef0
  subnets: [subnet-0123456789abcdef0, subnet-0123456789abcdef1]
  security_groups: [sg-0123456789abcdef0]
  instance_profile: eda-nodes
  setup_script: s3://eda-config/setup.sh
  disk: {size_gib: 100}
  launch_template: eda-nodes
  efa: false
  tags: {team: dv, cost-centre: 4711}
  label: rocky9-2026-10

  exclude: ["*.8xlarge"]
  pools:
    - r7i.?xlarge

    - name: base
      instance_type: m7a.large
      alternatives: [r7a.large, m7i.xlarge]
      purchase: on-demand
      allocation: in-order
      hourly_usd: 0.08
      max_nodes: 32
      static_nodes: 2
      spare_nodes: 1
      warm_nodes: 5
      warm_mode: hibernate
      schedules:
        - {days: mon-fri, from: "08:00", to: "19:00", timezone: America/Los_Angeles, static_nodes: 14, spare_nodes: 3}
        - {days: [sat, sun], warm_nodes: 0, idle_timeout: 5m}

    - name: graviton
      instance_type: c7gn.16xlarge
      idle_timeout: never
      boot_timeout: 20m
      wake_ahead: off
      drained_timeout: never
      unhealthy_reasons: []
      max_node_age: never
      max_spot_usd: 3
      on_demand_after: never
      spot_signal: TERM
      smt: true
      memory_headroom: 4G
      features: [fabric]
      image: ami-0123456789abcdef1
      subnets: [subnet-0123456789abcdef0]
      security_groups: [sg-0123456789abcdef0, sg-0123456789abcdef1]
      instance_profile: arn:aws:iam::111122223333:instance-profile/eda-fabric
      setup_script: /opt/site/setup.sh
      disk: {size_gib: 200, iops: 6000, throughput: 1000, initialization_rate: 300}
      launch_template: {id: lt-0123456789abcdef0, version: 3}
      capacity_reservation: arn:aws:resource-groups:us-east-1:111122223333:group/fabric
      reservation_use: only
      placement_group: fabric
      efa: true
      tags: {team: pd, Name: fabric}
      label: rocky9-arm-2026-10

# A partition with one pool may hold that pool's counts.
- partition: reserved
  static_nodes: 14
  spare_nodes: 2
  warm_nodes: 1
  hourly_usd: 0.52
  launch_template: {name: eda-nodes, version: $Latest}
  capacity_reservation: cr-0123456789abcdef0
  reservation_use: first
  placement_group: pg-0123456789abcdef0
  pools: [g6.xlarge]
