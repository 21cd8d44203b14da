resources: [../check]
nameSuffix: -nvidia
images:
  - {name: fleetmark, newName: fleetmark, newTag: cuda}
patches:
  - patch: |
      apiVersion: batch/v1
      kind: Job
      metadata: {name: check}
      spec:
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            initContainers:
              - name: workerd
                resources:
                  limits: {nvidia.com/gpu: 1}
