from cluster_support import client, cluster  # noqa: F401
