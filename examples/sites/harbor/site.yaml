# One control-plane node with a fixed address, and one worker that leases its own.
apiVersion: siteconfig.open-cluster-management.io/v1alpha1
kind: ClusterInstance
metadata:
  name: harbor
spec:
  clusterName: harbor
  clusterType: SNO
  baseDomain: example.com
  clusterImageSetNameRef: release-4.19
  pullSecretRef: {name: pull-secret}
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [{cidr: 172.30.0.0/16}]
  machineNetwork: [{cidr: 192.0.2.0/24}]
  extraManifestsRefs: [{name: extra-manifests}]
  # Placements choose by these, and drover delivers their applications once the cluster is installed.
  extraLabels:
    ManagedCluster:
      environment: production
  templateRefs: [{name: ai-cluster-templates-v1, namespace: open-cluster-management}]
  nodes:
  - hostName: main.harbor.example.com
    role: master
    bmcAddress: redfish-virtualmedia://198.51.100.10/redfish/v1/Systems/1
    bmcCredentialsName: {name: bmc-main}
    bootMACAddress: "00:00:5E:00:53:10"
    templateRefs: [{name: ai-node-templates-v1, namespace: open-cluster-management}]
    nodeNetwork:
      interfaces: [{name: eno1, macAddress: "00:00:5E:00:53:10"}]
      config:
        interfaces:
        - name: eno1
          type: ethernet
          state: up
          ipv4: {enabled: true, address: [{ip: 192.0.2.10, prefix-length: 24}]}
        routes:
          config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: eno1}]
  - hostName: crane.harbor.example.com
    role: worker
    bmcAddress: redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1
    bmcCredentialsName: {name: bmc-crane}
    bootMACAddress: "00:00:5E:00:53:11"
    templateRefs: [{name: ai-node-templates-v1, namespace: open-cluster-management}]
