apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-serial-console
  labels:
    machineconfiguration.openshift.io/role: master
spec:
  kernelArguments:
  - console=ttyS0,115200
