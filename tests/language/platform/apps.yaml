web: &web
  replicas: "2"
  ports:
    - {name: http, port: 80, target: "8080"}
    - {name: metrics, port: "9090"}
  env: {DEBUG: false, WORKERS: 4, RATIO: 0.50, EMPTY: ""}
  hosts: [shop.invalid, www.shop.invalid]
  upstreams: {api: {port: 81, weight: 2}, static: {}}
worker:
  <<: *web
  replicas: 1
  hosts: []
  ports: []
  schedule: "*/5 * * * *"
  autoscaling: {max: "4", cpu: 70}
retired:
  enabled: false
