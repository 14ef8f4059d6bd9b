# A cell has no network. What a grant allows travels over its stream, through the server's broker.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: gatecell-cells}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# Each cell must fail to reach its server's probe port. That shows something only if another pod
# succeeds, and this is the one. It never runs a tool.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: control, namespace: gatecell-cells}
spec:
  podSelector:
    matchLabels: {gatecell.role: control}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: gatecell}
          podSelector:
            matchLabels: {app.kubernetes.io/name: gatecell}
      ports:
        - {port: 7413, protocol: TCP}
        - {port: 7413, protocol: UDP}
---
# Egress stays open: the API server, the database and the hosts of your tools are at addresses that
# only you know.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: servers, namespace: gatecell}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gatecell}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {gatecell.client: "true"}
      ports:
        - {port: 7411, protocol: TCP}
        - {port: 7412, protocol: TCP}
    # Open to everyone, so that only a cell's own policy can be what stops it. A plugin takes time to
    # learn which pods a selector means. The listener reads nothing and says nothing.
    - ports:
        - {port: 7413, protocol: TCP}
        - {port: 7413, protocol: UDP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: gatecell-nodes}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
