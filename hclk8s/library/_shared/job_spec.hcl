active_deadline_seconds = var.deadline_seconds
backoff_limit = var.backoff_limit
ttl_seconds_after_finished = var.ttl_seconds
completions = var.completions
parallelism = var.parallelism

# include pod_template
