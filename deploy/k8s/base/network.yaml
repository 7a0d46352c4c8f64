# Nothing comes in but what is let in below, and nothing but DNS leaves the namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: closed }
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to: [{ podSelector: {} }]
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: gateway }
spec:
  podSelector: { matchLabels: { app: gateway } }
  ingress: [{ ports: [{ port: 8000 }] }]
  egress: [{ to: [{ ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] } }], ports: [{ port: 443 }] }] # to schools' sign-in providers
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: metrics }
spec:
  podSelector: {}
  ingress:
    - from:
        - { namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: monitoring } } }
        - { namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: keda } } }
      ports: [{ port: 9100 }, { port: 8002 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: stores }
spec:
  podSelector: { matchExpressions: [{ key: app, operator: In, values: [postgres, redis, minio] }] }
  ingress:
    - from: [{ podSelector: { matchLabels: { stores: client } } }]
      ports: [{ port: 5432 }, { port: 6379 }, { port: 9000 }]
    - from: [{ podSelector: { matchLabels: { app: triton } } }]
      ports: [{ port: 9000 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: triton }
spec:
  podSelector: { matchLabels: { app: triton } }
  ingress:
    - from: [{ podSelector: { matchExpressions: [{ key: app, operator: In, values: [gateway, segmentation, mesh] }] } }]
      ports: [{ port: 8001 }]
