# It holds nothing that the database cannot give again, so it has no volume.
apiVersion: apps/v1
kind: Deployment
metadata: { name: redis }
spec:
  strategy: { type: Recreate }
  selector: { matchLabels: { app: redis } }
  template:
    metadata: { labels: { app: redis } }
    spec:
      containers:
        - name: main
          image: redis:7.2
          args: [redis-server, --save, "", --requirepass, $(REDIS_PASSWORD)]
          env: [{ name: REDIS_PASSWORD, valueFrom: { secretKeyRef: { name: prepgrade, key: REDIS_PASSWORD } } }]
          resources: { requests: { cpu: 20m, memory: 32Mi }, limits: { cpu: 500m, memory: 256Mi } }
          livenessProbe: { tcpSocket: { port: 6379 } }
          readinessProbe: { tcpSocket: { port: 6379 } }
---
apiVersion: v1
kind: Service
metadata: { name: redis }
spec:
  selector: { app: redis }
  ports: [{ name: redis, port: 6379 }]
