# Every module, with most inputs. Cluster-wide objects are named after the namespace, which the test makes.

variable "namespace" {
  type = string
}

variable "greeting" {
  default = "hello"
}

variable "password" {
  default   = "correct-horse-battery"
  sensitive = true
}

module "web" {
  source      = "hclk8s/deployment"
  name        = "web"
  namespace   = var.namespace
  image       = "web:1"
  port        = 8080
  ingress     = { host = "web.example.test" }
  autoscaling = { min = 2, max = 5, cpu = 70 }
}

module "api" {
  source            = "hclk8s/deployment"
  name              = "api"
  namespace         = var.namespace
  labels            = { team = "shop" }
  annotations       = { owner = "shop" }
  image             = "api:1"
  image_pull_policy = "Always"
  command           = ["api"]
  args              = ["--verbose"]
  working_dir       = "/srv"
  port              = 9000
  ports             = { stats = { port = 8125, protocol = "UDP" } }
  env               = { URL = "http://$(POD_IP)", EMPTY = "", TOKEN = var.password }
  env_refs = {
    POD_IP   = { field = "status.podIP" }
    MEMORY   = { resource = "limits.memory" }
    greeting = { config_map = module.settings.name }
    PASSWORD = { secret = module.login.name, key = "password", optional = true }
  }
  env_from = [{ config_map = "kube-root-ca.crt", prefix = "CA_" }, { secret = module.opaque.name }]
  probes = {
    readiness = { path = "/ready", headers = { Accept = "text/plain" }, period_seconds = 3 }
    liveness  = { grpc = true, port = 9001 }
    startup   = { command = ["true"], failure_threshold = 30 }
  }
  hooks     = { post_start = { command = ["warm"] }, pre_stop = { path = "/drain" } }
  resources = { limits = { memory = "64Mi" }, requests = { cpu = 0.5 } }
  security  = { user = 1000, group = 2000, fs_group = 3000, add_capabilities = ["NET_BIND_SERVICE"], sysctls = { "net.ipv4.tcp_syncookies" = 1 } }
  volumes = {
    settings = { config_map = module.settings.name, items = { greeting = "greeting.txt" } }
    tls      = { secret = module.tls.name, mode = "0440" }
    tmp      = { empty_dir = {} }
    cache    = { empty_dir = { medium = "Memory", size = "8Mi" } }
    uploads  = { claim = module.scratch.name }
    keys     = { csi = { driver = "keys.example.test", attributes = { class = "api" }, read_only = true } }
  }
  mounts = {
    "/etc/api" = { volume = "settings", read_only = true }
    "/tmp"     = { volume = "tmp" }
    "/uploads" = { volume = "uploads", sub_path = "api" }
  }
  containers = [{
    name      = "proxy"
    image     = "proxy:1"
    port      = 9443
    probes    = { readiness = {} }
    resources = { requests = { cpu = null } }
    security  = { user = 1001, read_only_root_filesystem = false, seccomp_profile = "Localhost/profiles/proxy.json" }
  }]
  init_containers = [
    { name = "prepare", image = "api:1", mounts = { "/tmp" = { volume = "tmp" } } },
    { name = "logs", image = "logs:1", sidecar = true },
  ]
  checksums            = [module.settings.checksum]
  service_account      = module.account.name
  automount_token      = true
  image_pull_secrets   = [module.registry.name]
  restart_policy       = "Always"
  grace_period_seconds = 0
  host_aliases         = { "192.0.2.1" = ["legacy.example.test"], "2001:db8::1" = ["six.example.test"] }
  dns                  = { searches = ["example.test"], options = { ndots = 2, edns0 = "" }, hostname = "api", subdomain = "inner" }
  pod_labels           = { tier = "back" }
  pod_annotations      = { scrape = "true" }
  scheduling = {
    node_selector = { "kubernetes.io/os" = "linux" }
    nodes         = [{ key = "spot", operator = "DoesNotExist" }, { key = "disk", values = ["ssd", "nvme"], weight = 10 }]
    near          = [{ selector = module.db.selector, weight = 50 }]
    apart         = [{ topology = "topology.kubernetes.io/zone" }]
    spread        = [{}]
    tolerations   = [{ key = "busy", effect = "NoExecute", seconds = 30 }, { key = "team", value = "shop" }]
  }
  replicas                  = 2
  strategy                  = { max_surge = 1, max_unavailable = 0 }
  progress_deadline_seconds = 120
  service                   = { type = "LoadBalancer", port = 443, target_port = 9443, source_ranges = ["192.0.2.0/24"] }
  ingress                   = { host = "api.example.test", path = "/v1", path_type = "Exact", class = "inner", tls_secret = module.tls.name }
}

module "exposed" {
  source = "hclk8s/deployment"
  for_each = {
    node     = { type = "NodePort" }
    headless = { type = "Headless" }
    alias    = { type = "ExternalName", external_name = "elsewhere.example.test" }
    hidden   = { enabled = false }
  }
  name      = each.key
  namespace = var.namespace
  image     = "web:1"
  port      = 80
  probes    = {}
  replicas  = 0
  strategy  = { type = "Recreate" }
  service   = each.value
}

# No pod starts, since the namespace would refuse it.
module "unconfined" {
  source       = "hclk8s/deployment"
  name         = "unconfined"
  namespace    = var.namespace
  image        = "tool:1"
  replicas     = 0
  env          = sensitive({ TOKEN = "wholly-sensitive" })
  host_network = true
  volumes      = { host = { host_path = { path = "/var/log" } }, share = { nfs = { server = "nfs.example.test", path = "/" } } }
  security = {
    non_root                  = false
    user                      = 0
    read_only_root_filesystem = false
    privileged                = true
    drop_capabilities         = []
    seccomp_profile           = "Unconfined"
  }
}

module "db" {
  source            = "hclk8s/stateful-set"
  name              = "db"
  namespace         = var.namespace
  image             = "db:1"
  port              = 5432
  claims            = { data = { size = "1Gi" } }
  mounts            = { "/data" = { volume = "data" } }
  min_ready_seconds = 1
  parallel          = true
  publish_not_ready = true
}

module "agent" {
  source            = "hclk8s/daemon-set"
  name              = "agent"
  namespace         = var.namespace
  image             = "agent:1"
  min_ready_seconds = 1
  scheduling        = { tolerations = [{}] }
}

module "migrate" {
  source           = "hclk8s/job"
  name             = "web"
  namespace        = var.namespace
  image            = "web:1"
  env              = { DATABASE = module.db.host }
  deadline_seconds = 600
  backoff_limit    = 0
  ttl_seconds      = 3600
}

module "report" {
  source                    = "hclk8s/cron-job"
  name                      = "report"
  namespace                 = var.namespace
  image                     = "report:1"
  schedule                  = "0 3 * * *"
  time_zone                 = "Europe/Paris"
  starting_deadline_seconds = 60
  suspend                   = true
  retained_jobs             = { successful = 0 }
  restart_policy            = "OnFailure"
}

module "db_scaler" {
  source    = "hclk8s/autoscaler"
  name      = "db"
  namespace = var.namespace
  target    = module.db.scale_target
  max       = 3
  memory    = 75
  metrics = [
    { type = "Resource", name = "cpu", average_value = "500m" },
    { type = "ContainerResource", name = "cpu", container = "db", utilization = 60 },
    { type = "Pods", name = "queries", average_value = "1k" },
    { type = "Object", name = "hits", object = { api_version = "v1", kind = "Service", name = "db" }, value = 10 },
    { type = "External", name = "queue", selector = { queue = "orders" }, average_value = 30 },
  ]
  scale_down = { window_seconds = 600, select = "Min", policies = [{ pods = 1, period_seconds = 60 }] }
}

module "settings" {
  source      = "hclk8s/config-map"
  name        = "settings"
  namespace   = var.namespace
  data        = { greeting = var.greeting }
  binary_data = { zero = "AA==" }
  files       = { "renamed.md" = "${path.module}/files/notes.md" }
  directory   = { path = "${path.module}/files", exclude = ["*.md"] }
}

module "frozen" {
  source    = "hclk8s/config-map"
  name      = "frozen"
  namespace = var.namespace
  data      = { greeting = var.greeting }
  immutable = true
}

module "opaque" {
  source      = "hclk8s/secret"
  name        = "opaque"
  namespace   = var.namespace
  data        = { token = var.password }
  binary_data = { seed = "/w==" }
}

module "login" {
  source     = "hclk8s/secret"
  name       = "login"
  namespace  = var.namespace
  basic_auth = { username = "shop", password = var.password }
  immutable  = true
}

module "registry" {
  source        = "hclk8s/secret"
  name          = "registry"
  namespace     = var.namespace
  docker_config = { "registry.example.test" = { username = "shop", password = var.password } }
}

module "tls" {
  source    = "hclk8s/secret"
  name      = "tls"
  namespace = var.namespace
  tls       = { certificate = "BEGIN CERTIFICATE", key = "not a PRIVATE KEY" }
  data      = { "ca.crt" = "authority" }
}

module "ssh" {
  source    = "hclk8s/secret"
  name      = "ssh"
  namespace = var.namespace
  ssh_key   = var.password
}

module "account" {
  source             = "hclk8s/service-account"
  name               = "api"
  namespace          = var.namespace
  image_pull_secrets = [module.registry.name]
}

module "reader" {
  source    = "hclk8s/role"
  name      = "reader"
  namespace = var.namespace
  rules     = [{ access = "read", resources = ["pods", "pods/log"] }]
  subjects  = [module.api.subject, { kind = "Group", name = "readers" }]
}

module "editor" {
  source    = "hclk8s/role"
  name      = "editor"
  namespace = var.namespace
  rules = concat(module.reader.rules, [
    { access = "read_write", resources = ["configmaps"], names = [module.settings.name] },
    { verbs = ["patch"], api_groups = ["apps"], resources = ["deployments/scale"] },
  ])
  subjects = [{ kind = "User", name = "editor" }]
}

module "also_reader" {
  source    = "hclk8s/role"
  name      = "also-reader"
  namespace = var.namespace
  existing  = module.reader.name
  subjects  = [{ kind = "ServiceAccount", name = "other" }]
}

module "nodes" {
  source = "hclk8s/cluster-role"
  name   = "${var.namespace}:nodes"
  rules  = [{ access = "read", resources = ["nodes"] }, { access = "read", non_resource_urls = ["/metrics"] }]
}

module "monitor" {
  source    = "hclk8s/cluster-role"
  name      = "${var.namespace}-monitor"
  aggregate = [module.nodes.selector]
  subjects  = [module.account.subject]
}

module "viewers" {
  source    = "hclk8s/cluster-role"
  name      = "viewers"
  namespace = var.namespace
  existing  = "view"
  subjects  = [{ kind = "User", name = "viewer" }]
}

module "routes" {
  source    = "hclk8s/ingress"
  name      = "routes"
  namespace = var.namespace
  class     = "outer"
  rules = [
    { host = "shop.example.test", path = "/api", backend = module.api.backend },
    { host = "shop.example.test", backend = { service = "web", port = "main" } },
    { path = "/logo.png", path_type = "Exact", backend = { resource = { api_group = "example.test", kind = "Bucket", name = "static" } } },
  ]
  default_backend = module.web.backend
  tls             = [{ secret = module.tls.name }]
}

module "disk" {
  source        = "hclk8s/persistent-volume"
  name          = "${var.namespace}-csi"
  size          = "2Gi"
  csi           = { driver = "disks.example.test", handle = "disk-1", attributes = { tier = "fast" } }
  access_modes  = ["ReadWriteMany"]
  mount_options = ["noatime"]
  node_selector = { "kubernetes.io/os" = "linux" }
  claim         = { name = "uploads", namespace = var.namespace }
}

module "cloud_disks" {
  source = "hclk8s/persistent-volume"
  for_each = {
    aws   = { aws_ebs = { id = "vol-0123", partition = 1 } }
    azure = { azure_disk = { name = "disk", uri = "/subscriptions/0/disks/disk" } }
    gce   = { gce_disk = { name = "disk" } }
  }
  name       = "${var.namespace}-${each.key}"
  size       = "1Gi"
  fs_type    = "xfs"
  aws_ebs    = try(each.value.aws_ebs, null)
  azure_disk = try(each.value.azure_disk, null)
  gce_disk   = try(each.value.gce_disk, null)
}

module "uploads" {
  source    = "hclk8s/volume-claim"
  name      = "uploads"
  namespace = var.namespace
  volume    = module.disk.volume
}

module "scratch" {
  source    = "hclk8s/volume-claim"
  name      = "scratch"
  namespace = var.namespace
  size      = "1Gi"
}

module "db_traffic" {
  source    = "hclk8s/network-policy"
  name      = "db"
  namespace = var.namespace
  selector  = module.db.selector
  allow_from = [
    { selector = module.api.selector, ports = [5432, "main"] },
    { namespace = "monitoring" },
    { namespace_selector = {}, selector = { role = "backup" } },
    { selector = {} },
  ]
  allow_to = [{ cidr = "192.0.2.0/24", except = ["192.0.2.1/32"], ports = ["8000-8100/UDP"] }]
}

module "closed" {
  source     = "hclk8s/network-policy"
  name       = "closed"
  namespace  = var.namespace
  selector   = {}
  allow_from = []
}

output "load_balancer" {
  value = module.api.load_balancer
}

output "absent" {
  value = [module.web.load_balancer, module.web.subject, module.exposed["hidden"].host, module.unconfined.backend]
}
