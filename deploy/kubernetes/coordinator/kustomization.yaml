resources: [benchd.yaml]
images:
  - {name: fleetmark, newName: fleetmark, newTag: cuda}
