# The read role of the first release, which must keep working.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machinetui-read
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [config.openshift.io]
    resources: [clusterversions, featuregates, infrastructures]
    verbs: [get, list, watch]
  - apiGroups: [machineconfiguration.openshift.io]
    resources: [machineconfigpools]
    verbs: [get, list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machinetui-read
  namespace: openshift-machine-api
rules:
  - apiGroups: [machine.openshift.io]
    resources: [controlplanemachinesets, machines, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.openshift.io]
    resources: [machineautoscalers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: machinetui-read
  namespace: openshift-cluster-api
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, machines, machinesets]
    verbs: [get, list, watch]
  # On another platform, name that provider's three resources.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [awsclusters, awsmachines, awsmachinetemplates]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machinetui-read
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machinetui-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: machinetui-readers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machinetui-read
  namespace: openshift-machine-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machinetui-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: machinetui-readers}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machinetui-read
  namespace: openshift-cluster-api
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: machinetui-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: machinetui-readers}
