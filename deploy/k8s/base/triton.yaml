# It watches the object store, so a new model version is served with no restart.
apiVersion: apps/v1
kind: Deployment
metadata: { name: triton }
spec:
  strategy: { rollingUpdate: { maxUnavailable: 0 } }
  selector: { matchLabels: { app: triton } }
  template:
    metadata:
      labels: { app: triton }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8002" }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: main
          image: nvcr.io/nvidia/tritonserver:24.10-py3
          args:
            - tritonserver
            - --model-repository=s3://$(PREPGRADE_S3_URL)/$(PREPGRADE_S3_BUCKET)/models
            - --model-control-mode=poll
            - --repository-poll-secs=5
            - --strict-readiness=false
            - --exit-on-error=false
          envFrom: [{ configMapRef: { name: prepgrade } }]
          env:
            - { name: AWS_ACCESS_KEY_ID, valueFrom: { secretKeyRef: { name: prepgrade, key: PREPGRADE_S3_ACCESS_KEY } } }
            - { name: AWS_SECRET_ACCESS_KEY, valueFrom: { secretKeyRef: { name: prepgrade, key: PREPGRADE_S3_SECRET_KEY } } }
            - { name: AWS_DEFAULT_REGION, value: $(PREPGRADE_S3_REGION) }
            - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
            - { name: ORT_DISABLE_TELEMETRY, value: "1" }
          ports: [{ name: http, containerPort: 8000 }, { name: grpc, containerPort: 8001 }]
          resources: { requests: { cpu: "1", memory: 1Gi }, limits: { cpu: "4", memory: 4Gi } }
          startupProbe: { httpGet: { path: /v2/health/live, port: http }, periodSeconds: 5, failureThreshold: 60 }
          livenessProbe: { httpGet: { path: /v2/health/live, port: http }, timeoutSeconds: 5 }
          readinessProbe: { httpGet: { path: /v2/models/cavity/ready, port: http }, timeoutSeconds: 5 }
          lifecycle: { preStop: { exec: { command: [sleep, "5"] } } }
---
apiVersion: v1
kind: Service
metadata: { name: triton }
spec:
  selector: { app: triton }
  ports: [{ name: grpc, port: 8001 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: triton }
spec: { maxUnavailable: 1, selector: { matchLabels: { app: triton } } }
