# The cluster autoscaler operator's module is too heavy to depend on for one CRD.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machineautoscalers.autoscaling.openshift.io
spec:
  group: autoscaling.openshift.io
  scope: Namespaced
  names:
    kind: MachineAutoscaler
    plural: machineautoscalers
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
