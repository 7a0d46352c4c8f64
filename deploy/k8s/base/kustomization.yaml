apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, gateway.yaml, workers.yaml, scaling.yaml, triton.yaml, redis.yaml, jobs.yaml, network.yaml]
configMapGenerator:
  - name: prepgrade
    literals:
      - PREPGRADE_PUBLIC_URL=https://prepgrade.example.edu
      - PREPGRADE_S3_URL=http://minio:9000
      - PREPGRADE_S3_BUCKET=prepgrade
      - PREPGRADE_S3_REGION=us-east-1
      - PREPGRADE_TRITON_ADDRESS=triton:8001
patches:
  - { path: confined.yaml, target: { kind: Deployment|Job } }
  - { path: worker.yaml, target: { kind: Deployment, labelSelector: role=worker } }
