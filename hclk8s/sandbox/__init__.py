"""A local control plane to rehearse on."""
