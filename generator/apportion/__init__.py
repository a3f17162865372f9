"""A GitOps policy and manifest generator for accelerator clusters."""
