StackName: chips-config
SubnetId: subnet-0a
slurm:
  ParallelClusterConfig:
    Version: 3.12.0
    Architecture: x86_64
    ComputeNodeAmi: ami-0ccc
    ClusterConfig:
      Scheduling:
        SlurmSettings: {ScaledownIdletime: 60}
  InstanceConfig:
    UseSpot: false
    Exclude:
      InstanceTypes: ['.*\.\d+xlarge', '.*\.metal.*']
    Include:
      InstanceFamilies:
        - r7a
        - m7i: {UseSpot: true, DisableSimultaneousMultithreading: false}
        - r7g
        - f1
      InstanceTypes:
        - r7a.medium: {UseSpot: true}
        - m7i.xlarge: {UseOnDemand: false}
        - c7a.48xlarge
    NodeCounts:
      DefaultMaxCount: 4
      ComputeResourceCounts:
        od-8-gb-1-cores: {MinCount: 1, MaxCount: 20}
        sp-16gb-4-cores: {MaxCount: 7}
        od-9-gb-9-cores: {MaxCount: 9}
  storage:
    ExtraMounts:
      - {dest: /tools, src: "nfs:/tools"}
Licenses:
  vcs: {Count: 10}
