# For the three workers. KEDA sets their replicas.
apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  template:
    metadata:
      labels: { role: worker, stores: client }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      terminationGracePeriodSeconds: 630 # a stage may take 600
      containers:
        - name: main
          envFrom: [{ configMapRef: { name: prepgrade } }, { secretRef: { name: prepgrade } }]
          ports: [{ name: metrics, containerPort: 9100 }]
          startupProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 10 }
