greeting: 'hello {{ .Release.Name }}{{ .Values.absent }}'
big: 20480000
config:
  name: x
  ratio: 0.5
  whole: 3
  list: [1, two, {a: b}]
  "odd key": "a\"b\n"
  none: null
  table: {inner: {deep: true}, z: 1}
  rows: [{a: 1}, {a: 2, sub: {b: []}}]
---
second: document
