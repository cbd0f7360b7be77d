# yaml-language-server: $schema=../shared/policy/policy.schema.json
#
# Tightly coupled jobs on whole nodes. Create the placement group first:
#
#   aws ec2 create-placement-group --group-name mpi --strategy cluster
#
# EFA needs its driver in the image, and a security group that allows all
# traffic to and from itself. Each job should keep to one pool:
#
#   sbatch --partition mpi --nodes 8 --constraint c7a mpi-job.sh
partition: mpi
exclusive: true
smt: false
efa: true
placement_group: mpi
# A cluster placement group lies in one zone. Put your own subnet here.
subnets: [subnet-0123456789abcdef0]
idle_timeout: 10m
boot_timeout: 15m
max_nodes: 32
slurm:
  MaxTime: 2-00:00:00
pools: [c7a.48xlarge, c6in.32xlarge]
