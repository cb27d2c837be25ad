"""The back end for several replicas: the same keys and bytes as `kube-apiserver` keeps in etcd."""
