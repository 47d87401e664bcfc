cluster:
  metadata:
    name: oslo
    labels: {env: prod, racks: "3", empty: "", example.test/tier: gold}
  spec: {hubAcceptsClient: true, leaseDurationSeconds: 60}
  status:
    allocatable: {cpu: 15500m, memory: 64Gi}
    clusterClaims:
    - {name: ocp, value: 4.16.3}
    - {name: site, value: '{"racks": 3, "tags": ["gpu"]}'}
scores:
  load:
    scores: [{name: idle, value: 70}, {name: disk, value: -5}]
