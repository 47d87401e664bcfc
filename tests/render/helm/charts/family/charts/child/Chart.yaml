apiVersion: v1
name: child
version: 1.4.0
