# Bare-metal sites. They need a hub with the installers, so the demo leaves them out: try `drover expand examples/sites`.
resources:
- releases.yaml
- harbor
