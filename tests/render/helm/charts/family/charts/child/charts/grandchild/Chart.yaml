{apiVersion: v2, name: grandchild, version: 1.0.0}
