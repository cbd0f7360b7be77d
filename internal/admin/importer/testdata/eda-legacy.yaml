StackName: chips
slurm:
  InstanceConfig:
    NodesPerInstanceType: 3
    BaseOsArchitecture:
      Rocky:
        8: [x86_64, arm64]
    Include:
      MaxSizeOnly: true
      InstanceFamilies: [z1d, x2gd, c4]
    AlwaysOnPartitions: [small]
