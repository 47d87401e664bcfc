apiVersion: v2
name: family
version: 1.0.0
dependencies:
  - {name: child, version: 1.x, alias: first, condition: "absent.key,first.enabled", import-values: [shared]}
  - name: child
    version: 1.x
    alias: second
    tags: [extra, more]
    import-values: [{child: probe, parent: imported.probe}]
  - {name: tools, version: "*"}
