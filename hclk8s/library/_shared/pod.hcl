# include container_variables

# include pod_variables

# include pod_locals

# include pod_outputs
