apiVersion: v1
kind: ServiceAccount
metadata: {name: gatecell, namespace: gatecell}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gatecell, namespace: gatecell-cells}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, list, watch, delete, deletecollection]
  # A cell's stream. A WebSocket is opened with `get`, and newer clusters ask for `create` as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # `gatecell verify` checks that nothing of a call is in the node's log.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The server refuses to start if a policy lets cells reach anything.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gatecell, namespace: gatecell-cells}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gatecell}
subjects:
  - {kind: ServiceAccount, name: gatecell, namespace: gatecell}
