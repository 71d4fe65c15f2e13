seccomp_profile {
  type = split("/", $PROFILE)[0]
  localhost_profile = startswith($PROFILE, "Localhost/") ? trimprefix($PROFILE, "Localhost/") : null
}
