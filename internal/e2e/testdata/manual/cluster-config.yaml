Region: us-east-1
Image:
  Os: alinux2023
HeadNode:
  InstanceType: t3.large
  Networking:
    SubnetId: subnet-0123456789abcdef0
SharedStorage:
  - {Name: work, MountDir: /work, StorageType: Efs}
Scheduling:
  Scheduler: slurm
  SlurmQueues:
    - Name: sim
      Networking:
        SubnetIds: [subnet-0123456789abcdef0]
      ComputeResources:
        - {Name: flex, InstanceType: c7a.2xlarge, MaxCount: 20}
