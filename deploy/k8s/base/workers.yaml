apiVersion: apps/v1
kind: Deployment
metadata: { name: segmentation, labels: { role: worker } }
spec:
  selector: { matchLabels: { app: segmentation } }
  template:
    metadata: { labels: { app: segmentation } }
    spec:
      containers:
        - name: main
          image: prepgrade-segmentation:0.1.0
          args: [worker, segmentation, --slots, "1", --host, 0.0.0.0, --metrics-port, "9100"]
          resources: { requests: { cpu: 500m, memory: 512Mi }, limits: { cpu: "2", memory: 2Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: segmentation }
spec: { maxUnavailable: 1, selector: { matchLabels: { app: segmentation } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: mesh, labels: { role: worker } }
spec:
  selector: { matchLabels: { app: mesh } }
  template:
    metadata: { labels: { app: mesh } }
    spec:
      containers:
        - name: main
          image: prepgrade-mesh:0.1.0
          args: [worker, mesh, --slots, "1", --host, 0.0.0.0, --metrics-port, "9100"]
          resources: { requests: { cpu: "1", memory: 512Mi }, limits: { cpu: "2", memory: 3Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: mesh }
spec: { maxUnavailable: 1, selector: { matchLabels: { app: mesh } } }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: geometry, labels: { role: worker } }
spec:
  selector: { matchLabels: { app: geometry } }
  template:
    metadata: { labels: { app: geometry } }
    spec:
      containers:
        - name: main
          image: prepgrade-geometry:0.1.0
          args: [worker, geometry, --slots, "1", --host, 0.0.0.0, --metrics-port, "9100"]
          resources: { requests: { cpu: "1", memory: 512Mi }, limits: { cpu: "2", memory: 2Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: geometry }
spec: { maxUnavailable: 1, selector: { matchLabels: { app: geometry } } }
