# The module's variables. values.schema.json gives their types, and requires `team` and `environment`.
members: []
namespaces: []
serviceAccounts: []
# The ClusterRole that the members get in the team's namespaces.
role: view
quota:
  cpu: "2"
  memory: 8Gi
