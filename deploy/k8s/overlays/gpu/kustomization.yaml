apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cpu]
patches:
  - target: { kind: Deployment, name: triton }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu, value: 1 }
      - { op: add, path: /spec/template/spec/tolerations, value: [{ key: nvidia.com/gpu, operator: Exists }] }
      - { op: replace, path: /spec/strategy, value: { type: Recreate } } # there may be no second GPU
