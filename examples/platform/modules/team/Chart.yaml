apiVersion: v2
name: team
description: A team's group, and its namespaces with their quota, network policy and service accounts
version: 1.0.0
