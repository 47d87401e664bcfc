apiVersion: v2
name: drover
description: Delivers what Git declares to a fleet of Kubernetes clusters, and keeps it there
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
