partition: train
purchase: capacity-block
pools:
  - {name: a, instance_type: p5.48xlarge, capacity_reservation: "arn:aws:resource-groups:us-east-1:111122223333:group/g"}
  - {name: b, instance_type: c7a.large, alternatives: m7a.large}
  - {name: c, instance_type: p5.48xlarge, warm_nodes: 1}
  - {name: d, instance_type: p5.48xlarge, reservation_use: first}
  - {name: e, instance_type: p5.48xlarge, reservation_use: always}
  - {name: f, instance_type: p5.48xlarge, placement_group: mpi}
