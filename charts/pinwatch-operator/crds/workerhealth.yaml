apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workerhealths.pinwatch.io
spec:
  group: pinwatch.io
  scope: Namespaced
  names: {kind: WorkerHealth, plural: workerhealths, singular: workerhealth}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Message, type: string, jsonPath: .status.message}
      schema:
        openAPIV3Schema:
          description: What the pinwatch operator knows of the WorkerDeployment of the same name.
          type: object
          properties:
            status:
              type: object
              properties:
                state: {type: string, enum: [Healthy, Progressing, Degraded]}
                message: {type: string}
                since:
                  description: Seconds since 1970, when the state last changed.
                  type: integer
                validUntil:
                  description: Seconds since 1970. Past this, the operator is taken to be gone.
                  type: integer
