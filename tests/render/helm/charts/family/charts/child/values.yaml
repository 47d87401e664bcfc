global:
  zone: child
  db: {port: 1, auth: {password: leaks}}
probe: {path: /, port: 80, unset: null}
exports:
  shared: {own: {a: 2, fromChild: true}}
