- id: drover-check
  name: drover check
  description: Reports problems in manifests, charts, kustomizations and hub objects. Needs drover on PATH.
  entry: drover check
  args: [.]
  language: system
  # A change to one file can break another, so it checks the paths in `args` whole.
  pass_filenames: false
  always_run: true
