{apiVersion: v2, name: tools, version: 0.1.0, type: library}
