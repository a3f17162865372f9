"""`make bench`: whole processes, timed beside Helm and kubeconform on fleets made from a seed."""
