apiVersion: apps/v1
kind: Deployment
metadata: { name: gateway }
spec:
  replicas: 2
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: { app: gateway } }
  template:
    metadata:
      labels: { app: gateway, stores: client }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: main
          image: prepgrade-gateway:0.1.0
          args: [gateway, --host, 0.0.0.0, --port, "8000", --metrics-port, "9100"]
          envFrom: [{ configMapRef: { name: prepgrade } }, { secretRef: { name: prepgrade } }]
          ports: [{ name: http, containerPort: 8000 }, { name: metrics, containerPort: 9100 }]
          resources: { requests: { cpu: 250m, memory: 384Mi }, limits: { cpu: "2", memory: 3Gi } }
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } } # until the ingress has stopped sending
          startupProbe: { httpGet: { path: /healthz, port: metrics }, periodSeconds: 2, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /healthz, port: metrics }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /readyz, port: metrics }, timeoutSeconds: 10 }
---
apiVersion: v1
kind: Service
metadata: { name: gateway }
spec:
  selector: { app: gateway }
  ports: [{ name: http, port: 8000 }, { name: metrics, port: 9100 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: gateway }
spec: { maxUnavailable: 1, selector: { matchLabels: { app: gateway } } }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: gateway
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: "0" # the gateway has each institution's own limit
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "600"
spec:
  tls: [{ hosts: [prepgrade.example.edu], secretName: prepgrade-tls }]
  rules:
    - host: prepgrade.example.edu
      http:
        paths: [{ path: /, pathType: Prefix, backend: { service: { name: gateway, port: { name: http } } } }]
