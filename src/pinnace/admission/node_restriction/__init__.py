"""NodeRestriction: a kubelet changes only its own Node, and the pods that are bound to it."""
