# The servers and their secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: gatecell
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Cells and nothing else. A server can start any restricted pod here, so keep no secret in it but
# the one for pulling images.
apiVersion: v1
kind: Namespace
metadata:
  name: gatecell-cells
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Installing a seccomp profile takes a host path, which no stricter level allows. The servers have
# no rights here.
apiVersion: v1
kind: Namespace
metadata:
  name: gatecell-nodes
  labels:
    pod-security.kubernetes.io/enforce: privileged
