global:
  zone: top
  db: {auth: {user: top}}
first:
  probe: {port: 1, path: null}
second:
  grandchild: {enabled: false}
own: {a: 1, b: null, list: [null, {c: null}]}
nothing: null
