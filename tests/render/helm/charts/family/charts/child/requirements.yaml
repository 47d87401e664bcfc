dependencies: [{name: grandchild, version: 1.0.0, condition: grandchild.enabled}]
