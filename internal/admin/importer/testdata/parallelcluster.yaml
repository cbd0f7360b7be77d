Region: eu-west-1
Image:
  Os: rocky9
  CustomAmi: ami-0aaa
HeadNode:
  InstanceType: m6i.large
  Networking: {SubnetId: subnet-0head}
Tags:
  - {Key: site, Value: cork}
  - {Key: team, Value: all}
Scheduling:
  Scheduler: slurm
  SlurmSettings:
    ScaledownIdletime: -1
    CustomSlurmSettings:
      - {Licenses: "vcs:4"}
  SlurmQueues:
    - Name: sim
      CustomSlurmSettings:
        MaxTime: "2-00:00:00"
        DefMemPerCPU: 1000
        Colour: red
      Tags:
        - {Key: team, Value: dv}
      Networking:
        SubnetIds: [subnet-0a, subnet-0b, subnet-xxxxxxxx]
        AdditionalSecurityGroups: [sg-0extra]
      ComputeSettings:
        LocalStorage:
          RootVolume: {Size: 80, Iops: 6000, Throughput: 1000, Encrypted: true}
      CustomActions:
        OnNodeConfigured:
          Script: s3://site/post.sh
          Args: ["${HOME}"]
      ComputeResources:
        - Name: flex
          Instances:
            - InstanceType: r6i.xlarge
            - InstanceType: m6i.xlarge
            - InstanceType: m6a.xlarge
            - InstanceType: m6z.xlarge
          MinCount: 1
          MaxCount: 6
          SchedulableMemory: 15000
          CustomSlurmSettings: {Feature: "vcs,verdi", Sockets: 2}
        - Name: gpu
          InstanceType: g5.xlarge
          Efa: {Enabled: true}
          CapacityReservationTarget: {CapacityReservationId: cr-0abc}
    - Name: mpi
      CapacityType: SPOT
      JobExclusiveAllocation: true
      Image: {CustomAmi: ami-0bbb}
      Iam: {InstanceProfile: "arn:aws:iam::111122223333:instance-profile/mpi"}
      Networking:
        SubnetIds: [subnet-0a]
        SecurityGroups: [sg-0mpi]
        AdditionalSecurityGroups: [sg-0extra]
        PlacementGroup: {Enabled: true, Name: close}
      ComputeResources:
        - Name: big
          InstanceType: c6a.48xlarge
          MaxCount: 4
          SpotPrice: 3.5
          DisableSimultaneousMultithreading: true
          Efa: {Enabled: true}
        - Name: metal
          InstanceType: c6i.metal
          MaxCount: 2
          DisableSimultaneousMultithreading: true
          Networking:
            PlacementGroup: {Enabled: false}
    - Name: blocks
      CapacityType: CAPACITY_BLOCK
      ComputeResources:
        - {Name: h100, InstanceType: p5.48xlarge, MinCount: 2, MaxCount: 2}
SharedStorage:
  - MountDir: /fsx
    StorageType: FsxLustre
    FsxLustreSettings: {FileSystemId: fs-0abc}
DevSettings:
  Timeouts: {ComputeNodeBootstrapTimeout: 900, HeadNodeBootstrapTimeout: 1200}
