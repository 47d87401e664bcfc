apiVersion: v2
name: objects
version: 1.2.3-rc.1+build
appVersion: 1.10
description: |
  Two
  lines
kubeVersion: ">=1.20-0"
keywords: [one, 2]
maintainers: [{name: team, url: "https://example.com"}]
annotations: {number: 1, text: a}
