# For this team on this cluster.
quota:
  cpu: "32"
