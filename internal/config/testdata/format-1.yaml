version: 1
theme: light
mouse: true
ascii: false
grace:
  settle: 20s
  flip: 2m
  provisioning: 30m
  joining: 45m
  deletion: 1h
ignore:
  keys: [cost-center, "example.com/*"]
  rules: [image-drift]
readOnlyContexts: ["prod-*"]
