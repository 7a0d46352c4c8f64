# Narrow the range to that of your database and store.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: managed-stores }
spec:
  podSelector: { matchExpressions: [{ key: app, operator: NotIn, values: [redis] }] }
  policyTypes: [Egress]
  egress:
    - to: [{ ipBlock: { cidr: 0.0.0.0/0, except: [169.254.0.0/16] } }]
      ports: [{ port: 443 }, { port: 5432 }]
